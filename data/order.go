package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// maxEnvs is the most environments that are looked for in rows that take turns.
const maxEnvs = 4096

// order brings the rows of each environment and episode together, with the earliest first.
func (s *sheet) order() {
	s.findTurns()
	if s.env == nil && s.o.Envs == 0 && s.o.Step == "" && s.o.repairs() {
		s.checkRepeatedSteps()
		s.checkTurns()
	}
	s.groupRows()
	s.orderBySteps()
	s.checkFlagsEnd()
}

// findTurns numbers the environments of rows that take turns, or reverses rows, as the user or the stored successors say.
func (s *sheet) findTurns() {
	turns := s.o.Envs
	if turns == 0 && s.env == nil && s.o.repairs() {
		turns = s.successorStride()
	}
	switch {
	case s.env != nil:
	case turns == -1:
		s.reverse()
		s.note(s.next.name(nextRole), "are the rows above, so the newest row is first; the rows are reversed").repaired(keepAll)
	case turns > 1:
		s.takeTurns(turns)
		if s.o.Envs == 0 {
			s.note(s.next.name(nextRole), "come %d rows later, so that many environments take turns; each one's rows are brought together", turns).
				repaired("data.envs=1")
		}
	}
}

func (s *sheet) takeTurns(envs int) {
	s.env = make([]float64, s.rows())
	for row := range s.env {
		s.env[row] = float64(row % envs)
	}
	s.segment.hints.env = nil
}

// successorStride returns how many rows later the stored successors come, or 0 if there is no such number.
func (s *sheet) successorStride() int {
	share := 0.9
	if s.episode != nil { // which may know better
		share = 0.99
	}
	if s.NextObservations == nil || s.agreement(1) > 0.5 {
		return 0
	}
	for stride := -1; stride <= min(maxEnvs, s.rows()/2); stride++ {
		if stride != 0 && s.agreement(stride) >= share {
			return stride
		}
	}
	return 0
}

// agreement returns the share of unflagged rows whose stored successor is the observation so many rows later.
func (s *sheet) agreement(stride int) float64 {
	const least = 4
	agree, all := 0, 0
	for row := range spaced(s.written(), 256) {
		if later := row + stride; later >= 0 && later < s.rows() && !s.flagged(row) && !s.isBlank(row) && (s.episode == nil || stride == 1 || s.together(row, later)) {
			if all++; slices.Equal(s.successor(row), s.observation(later)) {
				agree++
			}
		}
	}
	return float64(agree) / float64(max(least, all))
}

func (s *sheet) reverse() {
	order := indices(s.rows())
	slices.Reverse(order)
	s.take(order)
}

// counts reports whether the step column counts steps, rather than tell the time.
func (s *sheet) counts() bool {
	return s.step != nil && slices.Contains(counterNames, plain(s.segment.hints.step.name))
}

// checkRepeatedSteps doubts a counter that has each step on several rows, with nothing to tell those apart.
func (s *sheet) checkRepeatedSteps() {
	const leastSteps = 10
	if !s.counts() || s.NextObservations != nil && s.agreement(1) > 0.5 {
		return
	}
	turns := 1
	for turns < s.rows() && s.step[turns] == s.step[0] && s.together(0, turns) {
		turns++
	}
	if turns == 1 || s.rows() < leastSteps*turns {
		return
	}
	for row := range leastSteps * turns {
		if s.step[row] != s.step[0]+float64(row/turns) {
			return
		}
	}
	remedy := fmt.Sprint("data.envs=", turns)
	s.note(s.segment.hints.step.name, "has each step on %d rows; if that many environments take turns, set %s, "+
		"or name the column that tells them apart with data.env_id", turns, remedy).doubt(s.record, remedy, "data.step=none")
}

// groups numbers rows by the first appearance of their ids.
type groups struct {
	of    []int32 // each row's
	sizes []int
	runs  int // stretches of rows with one id
}

// numberGroups groups rows by two ids, of which the second may be nil.
func numberGroups(first, second []float64) groups {
	g, known := groups{of: make([]int32, len(first))}, map[[2]float64]int32{}
	for row := range first {
		id := [2]float64{first[row]}
		if second != nil {
			id[1] = second[row]
		}
		n, found := known[id]
		if !found {
			n = int32(len(g.sizes))
			known[id], g.sizes = n, append(g.sizes, 0)
		}
		if row == 0 || n != g.of[row-1] {
			g.runs++
		}
		g.of[row] = n
		g.sizes[n]++
	}
	return g
}

// order returns the rows group by group.
func (g groups) order() []int32 {
	next, order := make([]int, len(g.sizes)), make([]int32, len(g.of))
	for n := 1; n < len(next); n++ {
		next[n] = next[n-1] + g.sizes[n-1]
	}
	for row, n := range g.of {
		order[next[n]] = int32(row)
		next[n]++
	}
	return order
}

// breaks counts the places where the group changes, though no flag ends the episode.
func (s *sheet) breaks(g groups) (n int) {
	for row := 1; row < s.rows(); row++ {
		if g.of[row] != g.of[row-1] && !s.flagged(row-1) {
			n++
		}
	}
	return n
}

func (s *sheet) groupRows() {
	if s.env != nil {
		if g := numberGroups(s.env, nil); g.runs > len(g.sizes) && s.breaks(g) > 0 {
			s.take(g.order())
			if env := s.segment.hints.env; env != nil && s.o.EnvID == "" {
				s.note(env.name, "interleaves %d environments; each one's rows are brought together", len(g.sizes)).repaired("data.env_id=none")
			}
		}
	}
	if s.episode == nil || slices.IsSorted(s.episode) {
		return
	}
	// An id that comes back after a long while is another episode's, as where logs were joined, unless its steps go on.
	g := numberGroups(s.episode, s.env)
	breaks := s.breaks(g)
	interleaved := g.runs > 2*len(g.sizes) && 2*breaks > s.rows()
	switch {
	case g.runs == len(g.sizes) || breaks == 0:
	case !s.o.repairs() && interleaved:
		s.note(s.episodeName, "interleaves %d episodes, so each is cut to bits; sort the rows by episode", len(g.sizes))
	case s.o.repairs() && (interleaved || s.counts() && distinctSteps(s.step, s.byStep(g.of), g.of)):
		s.take(g.order())
		s.note(s.episodeName, "interleaves %d episodes; each one's rows are brought together", len(g.sizes)).repaired(keepAll)
	}
}

// byStep returns the rows in the order of their groups, and within each of their steps.
func (s *sheet) byStep(group []int32) []int32 {
	order := indices(s.rows())
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(group[a], group[b]), cmp.Compare(s.step[a], s.step[b]))
	})
	return order
}

func distinctSteps(step []float64, order, group []int32) bool {
	for i, row := range order[1:] {
		if before := order[i]; group[row] == group[before] && step[row] == step[before] {
			return false
		}
	}
	return true
}

// orderBySteps reverses or sorts the rows of each episode, if the step column says that they are out of order.
func (s *sheet) orderBySteps() {
	if s.step == nil {
		return
	}
	rises, falls := s.stepTrend()
	named, name := s.o.Step != "", s.segment.hints.step.name
	if falls == 0 {
		return
	}
	if s.NextObservations != nil && s.agreement(1) > 0.9 || !named && falls > 2*rises && s.countsDown() {
		s.step = nil
		return
	}
	if falls > 2*rises && (named || s.counts() || falls >= 3 && s.isClock(nil)) {
		s.reverse()
		s.note(name, "falls from row to row, so the newest row is first; the rows are reversed").repaired("data.step=none")
		if rises, falls = s.stepTrend(); falls == 0 {
			return
		}
	}
	// A clock that falls now and then may be the time of day, or have been put back.
	if !named && !s.counts() && 4*falls < rises {
		return
	}
	group := make([]int32, s.rows())
	for row := 1; row < s.rows(); row++ {
		if group[row] = group[row-1]; !s.together(row-1, row) {
			group[row]++
		}
	}
	if order := s.byStep(group); distinctSteps(s.step, order, group) && (named || s.isClock(order)) {
		s.take(order)
		s.note(name, "is out of order in %d places; each episode's rows are sorted by it", falls).repaired("data.step=none")
	}
}

// stepTrend counts how often the step rises and falls within episodes.
func (s *sheet) stepTrend() (rises, falls int) {
	for row := 1; row < s.rows(); row++ {
		switch {
		case !s.together(row-1, row):
		case s.step[row] > s.step[row-1]:
			rises++
		case s.step[row] < s.step[row-1]:
			falls++
		}
	}
	return rises, falls
}

// countsDown reports whether most flags come after a fall of the step, which then counts the steps that are left.
func (s *sheet) countsDown() bool {
	votes := 0
	for row := 1; row < s.rows(); row++ {
		if !s.together(row-1, row) || s.step[row] >= s.step[row-1] {
			continue
		}
		if s.flagged(row) && (row+1 == s.rows() || !s.together(row, row+1) || s.step[row+1] > s.step[row]) {
			votes++
		}
		if s.flagged(row - 1) {
			votes--
		}
	}
	return votes > 0
}

// isClock reports whether the step column tells the time, by its name or by its even pace in that
// order of the rows. A column "t" or "time" may also be a temperature or a duration.
func (s *sheet) isClock(order []int32) bool {
	if name := plain(s.segment.hints.step.name); name != "t" && name != "time" && !s.counts() || s.segment.hints.step.dates {
		return true
	}
	return s.pace(order) > 0
}

// pace returns how far the step moves in four of five places within episodes, or 0. A nil order is the present one.
func (s *sheet) pace(order []int32) float64 {
	var moves []float64
	for i := range spaced(s.rows()-1, 1024) {
		a, b := i, i+1
		if order != nil {
			a, b = int(order[a]), int(order[b])
		}
		if s.together(a, b) {
			moves = append(moves, math.Abs(s.step[b]-s.step[a]))
		}
	}
	if len(moves) == 0 {
		return 0
	}
	slices.Sort(moves)
	usual, all := moves[len(moves)/2], len(moves)
	if even := slices.DeleteFunc(moves, func(move float64) bool { return math.Abs(move-usual) > usual/10 }); 5*len(even) < 4*all {
		return 0
	}
	return usual
}

// endAtStepBreaks ends episodes where a counter starts again or skips rows. Stored successors say that better.
func (s *sheet) endAtStepBreaks() {
	if !s.counts() && (s.step == nil || s.o.Step == "") || s.NextObservations != nil || s.o.Jumps == keep {
		return
	}
	pace, ends := s.pace(nil), 0
	for row := 1; row < s.rows() && pace > 0; row++ {
		if move := s.step[row] - s.step[row-1]; (move < 0 || move > 1.5*pace) && s.endAt(row-1) {
			ends++
		}
	}
	if ends > 0 {
		s.note(s.segment.hints.step.name, "starts again or skips steps in %d places with no flag; episodes end there", ends).repaired("data.step=none")
	}
}

// nearer tells how much nearer a row's observation is to the one a rows later than to the one b rows later:
// 1 if each number is far nearer, 0.5 if as near, and 0 if far further. It leaves out the rows that skip accepts.
func (s *sheet) nearer(a, b int, skip func(row int) bool) float64 {
	const sampledRows, sampledNumbers = 512, 32
	rows := slices.DeleteFunc(slices.Collect(spaced(s.written()-max(a, b), sampledRows)), func(row int) bool {
		return skip(row) || s.isPadding(row) || s.isPadding(row+a) || s.isPadding(row+b)
	})
	var shares []float32
	for j := range spaced(s.ObservationSize, sampledNumbers) {
		_, toA := quantiles(rows, 0.1, func(row int) float32 { return abs(s.observation(row + a)[j] - s.observation(row)[j]) })
		_, toB := quantiles(rows, 0.1, func(row int) float32 { return abs(s.observation(row + b)[j] - s.observation(row)[j]) })
		if toA+toB > 0 {
			shares = append(shares, toB/(toA+toB))
		}
	}
	if shares == nil {
		return 0.5
	}
	return sum(shares) / float64(len(shares))
}

// checkTurns reports rows that resemble those some rows later far more than the next, though no column orders them.
// It doubts them if flags come together too, or if a column that is not used may name the environments.
func (s *sheet) checkTurns() {
	const mostTurns, leastSteps, clearly = 64, 20, 0.75
	none := func(int) bool { return false }
	if s.NextObservations != nil || s.episode != nil || s.step != nil || s.Rewards == nil || s.nearer(1, s.rows()/3, none) > clearly {
		return
	}
	for turns := 2; turns <= min(mostTurns, s.rows()/leastSteps); turns++ {
		ends := func(row int) bool {
			return slices.Contains(s.Terminated[row:][:turns], true) || slices.Contains(s.Truncated[row:][:turns], true)
		}
		if s.nearer(turns, 1, ends) <= clearly {
			continue
		}
		remedy := fmt.Sprint("data.envs=", turns)
		note := s.note(s.observations.name(observationsRole), "resemble those %d rows later, and not the next; if that many environments take turns, "+
			"set %s, or name the column that tells them apart with data.env_id", turns, remedy)
		note.Remedy = remedy
		together := 0
		for row := 0; row < s.rows() && together < turns; row++ {
			if together++; !s.flagged(row) {
				together = 0
			}
		}
		if together == turns || s.unused != nil {
			note.doubt(s.record, remedy, "data.envs=1")
		}
		return
	}
}

// checkFlagsEnd doubts flags that are on the first rows of the episodes that a column numbers, and on no last one.
func (s *sheet) checkFlagsEnd() {
	first, last := 0, 0
	for row := 1; s.episode != nil && row < s.rows(); row++ {
		if !s.together(row-1, row) && s.flagged(row) {
			first++
		}
		if !s.together(row-1, row) && s.flagged(row-1) {
			last++
		}
	}
	if first < 2 || last > 0 || !s.flagged(0) || s.o.Endings == keep {
		return
	}
	flag, key := s.segment.terminals, terminalsRole.key
	if !s.Terminated[0] {
		flag, key = s.segment.timeouts, timeoutsRole.key
	}
	remedy := "data." + key + "=none"
	s.note(flag.name, "is set on the first row of episodes, and never on the last; if the newest row is first, sort the file "+
		"or name a column of steps with data.step, and if it marks starts, set %s", remedy).doubt(s.record, remedy, keepEndings)
}
