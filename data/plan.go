package data

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/forage-rl/forage/space"
)

// Limits, far above real files. Memory is the one that is met first.
const (
	maxRows  = 1<<31 - 1
	maxWidth = 1 << 24
	maxParts = 1 << 16
	maxFiles = 1 << 16
)

// A plan says where a source's numbers are. Every source is planned before any is read, so that
// the table is allocated once, at its final size.
type plan struct {
	Source
	store           store
	segments        []segment
	names           []string // at its root, for messages
	noted           map[string]bool
	statedTerminals int   // the number that Forage wrote, knowing them to be true
	seams           []int // the rows of a CSV file above which its names come again
	unversioned     bool  // d3rlpy wrote it, and gave no version

	actionType            string // as the file declares it, if it does
	choices, agents       int
	variant               string
	actionLow, actionHigh []float32
	declared              space.Layout // the fields whose values are choices, or whole
	toTable               space.Link   // either is nil if the source has the table's order
}

// A segment is arrays with the same rows: a whole flat file, or one episode's group.
type segment struct {
	name                         string
	observations, next, actions  []*array
	rewards, terminals, timeouts *array

	// A flat table's episodes end at its flags and where the episode column changes, or else
	// at the flags of the ends column alone.
	episode, ends *array
	hints         hints
	grid          *grid // nil unless the arrays have two axes of rows
	// Other layouts state each episode's length, and perhaps whether it terminated.
	lengths    []int
	terminated []bool
	extraRow   bool // observations have one more row in each episode
}

// Whether, and how, a source stores successors.
const (
	absent  = "absent"
	stored  = "stored"
	oneMore = "T+1"
)

// A record is what the audit and Info need to know of a source, beyond its rows.
type record struct {
	file, task                string
	flat                      bool // its episodes come from flags, and not from its structure
	successors                string
	hasTerminals, hasTimeouts bool
	rawTerminals              *int // where some of the terminal flags are not taken as ends
	notes                     Problems
	unused                    []string // the names of columns that were not read

	credits map[string]any // of a Minari dataset

	options        *Options
	judged         bool // faults are repaired, and doubts stop training
	trueTerminals  bool // the terminals are known to be what the task gave
	storedTimeouts int
	fileRows       []int32 // the file's number for each row, if rows were moved or dropped

	observations, next, actions, rewards column
	states                               column // of the simulator, in a raw robosuite recording
	terminals                            string
	sums                                 *sums // nil for a dataset that was made from slices

	place func(row int) string // names a row in the file's own terms; may be nil
}

func (r *record) fileRow(row int) int {
	if r.fileRows == nil {
		return row
	}
	return int(r.fileRows[row])
}

// sums are of the values as they were stored, which float32 may have rounded since.
type sums struct {
	rows                                   int
	observations, actions, rewards, states float64
}

// A column is the arrays that lie side by side in one of a dataset's columns.
type column []*array

func described(name string, width int) column {
	return column{{name: name, shape: []int{0, width}, dtype: "float32"}}
}

func (c column) width() (width int) {
	for _, a := range c {
		width += a.width()
	}
	return width
}

// at returns the array that holds number j of a row, and that number's index in it.
func (c column) at(j int) (*array, int) {
	for len(c) > 1 && j >= c[0].width() {
		c, j = c[1:], j-c[0].width()
	}
	return c[0], j
}

// name returns one name for all the arrays.
func (c column) name(r role) string {
	if len(c) == 1 {
		return c[0].name
	}
	return r.key
}

func (c column) parts() (parts space.Fields) {
	for _, a := range c {
		shape := space.Axes(a.shape[min(1, len(a.shape)):])
		if parts = append(parts, a.labels...); a.labels == nil && (a.part != "" || shape != nil) {
			parts = append(parts, space.Field{Name: a.part, Size: a.width(), Shape: shape})
		}
	}
	return parts
}

// String describes what must agree between episodes, and between files.
func (c column) String() string {
	var parts []string
	for _, part := range c.parts() {
		size := fmt.Sprint(part.Size)
		if part.Shape != nil {
			size = fmt.Sprint(part.Shape)
		}
		parts = append(parts, strings.TrimPrefix(part.Name+": "+size, ": "))
	}
	if parts == nil {
		return fmt.Sprintf("size %d", c.width())
	}
	return fmt.Sprintf("size %d (%s)", c.width(), listed(parts))
}

func (c column) agrees(other column) bool {
	return c.width() == other.width() && reflect.DeepEqual(c.parts(), other.parts())
}

func (g *segment) rows() int { return g.actions[0].rows() }

func (p *plan) rows() (rows int) {
	for _, g := range p.segments {
		rows += g.rows()
	}
	return rows
}

// settle checks the segments against themselves and each other, and fills in the record.
func (p *plan) settle() error {
	if len(p.segments) == 0 {
		return errNoRows
	}
	for _, g := range p.segments {
		if len(g.actions) == 0 && len(g.observations) == 0 {
			return refusal("", "no columns of observations and actions%s; name them with data.observations=[NAME,...] and data.actions=[NAME,...]. "+
				"The file has: %s", within(g.name), listed(p.names))
		}
		if len(g.actions) == 0 {
			return refusal("actions", "no column of actions%s; name it with data.actions=[NAME,...]. The file has: %s", within(g.name), listed(p.names))
		}
		if err := g.checkShapes(); err != nil {
			return err
		}
		if p.agents > 1 {
			if err := g.checkAgents(p.agents); err != nil {
				return err
			}
		}
	}
	if p.rows() > 0 {
		p.segments = slices.DeleteFunc(p.segments, func(g segment) bool { return g.rows() == 0 })
	}
	first := p.segments[0]
	for _, g := range p.segments {
		if what, a, b := first.differs(&g); what != "" {
			return refusal(what, "%s has %s, but %s has %s; choose what all episodes have with data.%s", first.name, a, g.name, b, what)
		}
	}
	p.observations, p.next, p.actions, p.successors = first.observations, first.next, first.actions, absent
	if first.extraRow {
		p.next, p.successors = first.observations, oneMore
	} else if first.next != nil {
		p.successors = stored
	}
	if first.rewards != nil {
		p.rewards = column{first.rewards}
	}
	if p.terminals = "terminals"; first.terminals != nil {
		p.terminals = first.terminals.name
	}
	p.flat = first.lengths == nil || first.grid != nil
	p.hasTerminals = first.terminals != nil || first.terminated != nil
	p.hasTimeouts = first.timeouts != nil || first.ends != nil || first.episode != nil || !p.flat && p.hasTerminals
	if first.name != "" {
		p.place = placeInGroups(p.segments)
	}
	p.checkLeaks(&first)
	p.checkSecondAxis(&first)
	return nil
}

// checkSecondAxis notes actions that are matrices, and doubts them if the observations have their second axis too.
func (p *plan) checkSecondAxis(g *segment) {
	a := g.actions[0]
	if len(a.shape) <= 2 || a.shape[1] == 1 || p.agents > 1 || g.grid != nil || p.options.SecondAxis == asValues {
		return
	}
	note := p.note(a.name, "has the shape %v, which is read as %d rows of %d numbers; if its second axis is time, "+
		"give the file a reward for each step, and if it is agents, one for each of them and data.agents", a.shape, g.rows(), a.width())
	if len(g.observations) > 0 && len(g.observations[0].shape) > 2 && g.observations[0].shape[1] == a.shape[1] {
		note.doubt(p.record, "", "data.second_axis=values")
	}
}

func within(group string) string {
	if group == "" {
		return ""
	}
	return " in " + group
}

func placeInGroups(segments []segment) func(row int) string {
	names, lengths := make([]string, len(segments)), make([]int, len(segments))
	for i, g := range segments {
		names[i], lengths[i] = g.name, g.rows()
	}
	return func(row int) string {
		i := 0
		for ; row >= lengths[i]; i++ {
			row -= lengths[i]
		}
		return fmt.Sprintf("%s, step %d", names[i], row)
	}
}

func (g *segment) differs(other *segment) (what, a, b string) {
	optional := func(a *array) column { return slices.DeleteFunc(column{a}, func(a *array) bool { return a == nil }) }
	for _, pair := range []struct {
		key  string
		a, b column
	}{
		{"observations", g.observations, other.observations},
		{"actions", g.actions, other.actions},
		{"next_observations", g.next, other.next},
		{"rewards", optional(g.rewards), optional(other.rewards)},
		{"terminals", optional(g.terminals), optional(other.terminals)},
	} {
		if !pair.a.agrees(pair.b) {
			return pair.key, pair.a.String(), pair.b.String()
		}
	}
	return "", "", ""
}

func (g *segment) checkShapes() error {
	var lengths []string
	odd := ""
	for i, a := range slices.Concat(g.observations, g.actions, g.next, []*array{g.rewards, g.terminals, g.timeouts, g.episode, g.ends}) {
		if a == nil {
			continue
		}
		if len(a.shape) == 0 || a.rows() > 0 && (a.width() == 0 || a.width() > maxWidth) || a.rows() > maxRows {
			return refusal(a.name, "has the shape %v%s; a column has up to %d rows of 1 to %d numbers", a.shape, within(g.name), maxRows, maxWidth)
		}
		want := g.rows()
		if i < len(g.observations) && g.extraRow {
			want += len(g.lengths)
		}
		if a.rows() != want && odd == "" {
			odd = a.name
		}
		lengths = append(lengths, fmt.Sprintf("%s %d", a.name, a.rows()))
	}
	if odd != "" {
		rule := "each needs a row a step"
		if g.extraRow {
			rule += ", and observations one more an episode"
		}
		return refusal(odd, "columns differ in length%s (%s); %s, so write the file again", within(g.name), strings.Join(lengths[:min(16, len(lengths))], ", "), rule)
	}
	if next, observations := column(g.next), column(g.observations); g.rows() > 0 && next != nil && next.width() != observations.width() {
		return refusal(next.name(nextRole), "has %s, but observations have %s; name the right columns with data.next_observations, or none", next, observations)
	}
	return nil
}

// add appends a segment that a finder made, unless that failed.
func (p *plan) add(f *finder, g segment) error {
	if len(f.skipped) > 0 && p.segments == nil {
		p.note("observations", "left out, since they are text or encoded images, which cannot be read: %s", listed(f.skipped))
	}
	if len(f.images) > 0 && p.segments == nil && len(g.observations) > 0 {
		var names []string
		for _, a := range g.observations {
			names = append(names, a.name)
		}
		with := listSetting("observations", slices.Concat(names, f.images))
		p.note("observations", "images would be left out: %s; to take their pixels as numbers, set %s", listed(f.images), with).
			doubt(p.record, with, listSetting("observations", names))
	}
	if p.segments == nil {
		p.unused = f.unused(&g)
	}
	p.segments = append(p.segments, g)
	return f.err
}
