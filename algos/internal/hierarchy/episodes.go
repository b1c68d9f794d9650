package hierarchy

import (
	"fmt"
	"math/rand/v2"
)

// Episodes joins high records, and keeps the latest finished episodes that are long enough for a window.
type Episodes struct {
	obsSize, skillSize, window, capacity int

	open, kept Record  // each episode in kept is in one piece
	lengths    []int64 // of those, in skills
	starts     []int   // their first rows
	longest    int64   // of all that have finished
}

// NewEpisodes returns a buffer for windows of so many skills. It keeps about capacity skills.
func NewEpisodes(obsSize, skillSize, window, capacity int) *Episodes {
	return &Episodes{obsSize: obsSize, skillSize: skillSize, window: window, capacity: capacity}
}

func (e *Episodes) move(to, from *Record, i int) {
	to.add(from.Marks[i], row(from.Obs, e.obsSize, i), nil, row(from.Skills, e.skillSize, i))
}

// Add takes the next piece.
func (e *Episodes) Add(piece Record) {
	for i := range piece.Marks {
		e.move(&e.open, &piece, i)
	}
	running := map[int32][]int{} // the rows of each copy's episode
	for i, mark := range e.open.Marks {
		rows, began := running[mark.Copy]
		switch {
		case mark.Start:
			running[mark.Copy] = []int{i}
		case began && mark.Done:
			e.keep(append(rows, i))
			delete(running, mark.Copy)
		case began:
			running[mark.Copy] = append(rows, i)
		}
	}
	var rest Record
	for i, mark := range e.open.Marks {
		if rows := running[mark.Copy]; rows != nil && i >= rows[0] {
			e.move(&rest, &e.open, i)
		}
	}
	e.open = rest
}

func (e *Episodes) keep(rows []int) {
	length := int64(len(rows) - 1)
	if e.longest = max(e.longest, length); length < int64(e.window) {
		return
	}
	for _, i := range rows {
		e.move(&e.kept, &e.open, i)
	}
	e.lengths, e.starts = append(e.lengths, length), nil
	for len(e.kept.Marks)-len(e.lengths) > e.capacity && len(e.lengths) > 1 {
		n := int(e.lengths[0]) + 1
		e.kept, e.lengths = Record{Marks: e.kept.Marks[n:], Obs: e.kept.Obs[n*e.obsSize:], Skills: e.kept.Skills[n*e.skillSize:]}, e.lengths[1:]
	}
}

// Finished reports whether any episode has.
func (e *Episodes) Finished() bool { return e.longest > 0 }

// Check says why no window can be drawn, or returns nil.
func (e *Episodes) Check() error {
	if len(e.lengths) > 0 {
		return nil
	}
	return fmt.Errorf("a window is %d skills, but the longest episode so far has %d; lower window, or raise learning_starts", e.window, e.longest)
}

// Width returns the numbers in a row that [Episodes.Draw] writes.
func (e *Episodes) Width() int { return e.obsSize + e.skillSize + 2 }

// Draw fills [window+1, B, width] with B windows. A row is an observation, and then the skill that led
// to it, its reward, and 1 if it terminated. As in SkiMo, an episode's last window is the likeliest.
func (e *Episodes) Draw(rng *rand.Rand, into []float32) {
	if e.starts == nil {
		next := 0
		for _, length := range e.lengths {
			e.starts, next = append(e.starts, next), next+int(length)+1
		}
	}
	count := len(into) / (e.window + 1) / e.Width()
	for b := range count {
		episode := rng.IntN(len(e.lengths))
		length := int(e.lengths[episode])
		first := e.starts[episode] + min(rng.IntN(length), length-e.window)
		for t := range e.window + 1 {
			mark, terminated := e.kept.Marks[first+t], float32(0)
			if mark.Terminated {
				terminated = 1
			}
			out := row(into, e.Width(), t*count+b)
			copy(out, row(e.kept.Obs, e.obsSize, first+t))
			copy(out[e.obsSize:], row(e.kept.Skills, e.skillSize, first+t))
			out[len(out)-2], out[len(out)-1] = mark.Reward, terminated
		}
	}
}

// AddState adds what a checkpoint must hold to an [agent.State].Host.
func (e *Episodes) AddState(host map[string]any) {
	e.open.addState(host, "episodes.open")
	e.kept.addState(host, "replay.episodes")
	host["replay.lengths"], host["replay.longest"] = &e.lengths, &e.longest
}
