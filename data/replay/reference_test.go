package replay

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// step is a row of the reference implementation. Its id is its observation, and a tenth of that its action.
type step struct {
	id, next, reward float64
	terminated       bool
	episode          *episode
}

type episode struct {
	steps []*step // that the store has
	after *step   // a dataset's last row, if that cannot be drawn
	ended bool
}

// The units of the stores under test.
func seen(id float64) float64       { return (id - 3) / 2 }
func shaped(reward float64) float64 { return 2*reward - 1 }

func testUnits(r Request) Transform {
	frames := max(1, r.History)
	return Transform{
		Observations: policy.Normalizer{Shift: slices.Repeat([]float32{3}, frames), Scale: slices.Repeat([]float32{2}, frames)},
		Actions:      policy.ActionSpace{Low: []float32{-10}, High: []float32{10}}, RewardScale: 2, RewardShift: -1,
	}
}

// answer returns a step's row of each field of a batch.
func (p *step) answer(r Request, ring bool) map[string][]float64 {
	steps := p.episode.steps
	at := slices.Index(steps, p)
	index := func(i int) *step { return steps[min(max(i, 0), len(steps)-1)] }
	last := min(at+max(1, r.Steps), len(steps)) - 1
	want := map[string][]float64{"Action": {p.id / 10}, "Left": {float64(len(steps) - 1 - at)}}
	for back := max(1, r.History) - 1; back >= 0; back-- {
		want["Obs"] = append(want["Obs"], seen(index(at-back).id))
		if back > 0 {
			want["NextObs"] = append(want["NextObs"], seen(index(last+1-back).id))
		}
	}
	want["NextObs"] = append(want["NextObs"], seen(steps[last].next))

	// sum also returns the weight of the value that follows, over γ.
	sum := func(steps []*step) (total, weight float64) {
		for i, p := range steps {
			weight = math.Pow(r.Discount, float64(i))
			if total += weight * shaped(p.reward); p.terminated {
				return total, 0
			}
		}
		return total, weight
	}
	reward, weight := sum(steps[at : last+1])
	want["Reward"], want["Terminated"] = []float64{reward}, []float64{1 - weight}

	whole := steps
	if p.episode.after != nil {
		whole = append(slices.Clip(steps), p.episode.after)
	}
	if want["NextAction"] = []float64{whole[min(last+1, len(whole)-1)].id / 10}; ring {
		want["NextAction"] = []float64{index(last+1).id / 10}
	}
	if want["Return"] = []float64{math.Inf(-1)}; p.episode.ended {
		want["Return"][0], _ = sum(whole[at:])
	}
	for k := range r.Chunk {
		want["Chunk"] = append(want["Chunk"], index(at+k).id/10)
		want["InChunk"] = append(want["InChunk"], float64(indicator(at+k < len(steps))))
	}
	return want
}

func drawRequest(t *rapid.T) Request {
	return Request{
		History: rapid.IntRange(0, 3).Draw(t, "history"), Steps: rapid.IntRange(0, 4).Draw(t, "steps"), Chunk: rapid.IntRange(0, 3).Draw(t, "chunk"),
		Discount: rapid.SampledFrom([]float64{0, 0.5, 0.9, 1}).Draw(t, "discount"), NextAction: true, Return: true, Episodes: true,
	}
}

// drawDataset returns some of a table's episodes, and their usable rows. The first has one.
func drawDataset(t *rapid.T) (d *data.Dataset, rows []*step) {
	c, successors := data.Columns{ObservationSize: 1, ActionSize: 1}, rapid.Bool().Draw(t, "successors")
	kept := map[int]bool{}
	for i := range rapid.IntRange(1, 4).Draw(t, "episodes") {
		e, length := &episode{ended: true}, rapid.IntRange(max(1, 2-i), 5).Draw(t, "length")
		terminates, start := rapid.Bool().Draw(t, "terminates"), len(c.Rewards)
		for k := range length {
			id, last := float64(-20+len(c.Rewards)), k == length-1
			p := &step{id: id, next: id + 1, reward: float64(rapid.IntRange(-3, 3).Draw(t, "reward")), terminated: last && terminates, episode: e}
			if last && successors {
				p.next = id + 0.5
			} else if last {
				p.next = id
			}
			if last && !terminates && !successors {
				e.after = p
			} else {
				e.steps = append(e.steps, p)
			}
			c.Observations, c.Actions, c.Rewards = append(c.Observations, float32(id)), append(c.Actions, float32(id)), append(c.Rewards, float32(p.reward))
			c.Terminated, c.Truncated = append(c.Terminated, p.terminated), append(c.Truncated, last)
			if successors {
				c.NextObservations = append(c.NextObservations, float32(p.next))
			}
		}
		if kept[start] = i == 0 || rapid.Bool().Draw(t, "kept"); kept[start] {
			rows = append(rows, e.steps...)
		}
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d.Filter(func(e data.Episode) bool { return kept[e.Start] }), rows
}

// checker compares a store with the reference, through one recorded step.
type checker struct {
	*Store
	step     *torch.Step
	got      map[string]torch.Tensor
	replayed bool
}

const checkedRows = 40

func newChecker(s *torch.Scope, b *Store) *checker {
	r := b.request
	c, rows := &checker{Store: b, got: map[string]torch.Tensor{}}, s.Arange(checkedRows)
	widths := map[string]int{
		"Obs": max(1, r.History), "NextObs": max(1, r.History), "Chunk": r.Chunk, "InChunk": r.Chunk,
		"Action": 1, "Reward": 1, "Terminated": 1, "NextAction": 1, "Return": 1, "Left": 1,
	}
	for name, width := range widths {
		if width > 0 {
			c.got[name] = s.Zeros(checkedRows, width)
		}
	}
	names := slices.Sorted(maps.Keys(c.got))
	c.step = s.Step("draw", func(*torch.Scope) {
		batch := reflect.ValueOf(struct {
			Batch
			Left torch.Tensor
		}{b.Rows(rows), b.Left(rows)})
		for _, name := range names {
			c.got[name].Set(batch.FieldByName(name).Interface().(torch.Tensor).Reshape(checkedRows, -1))
		}
	})
	return c
}

func (c *checker) check(t *rapid.T, rows []*step, ring bool) {
	require.Equal(t, len(rows), c.Len())
	c.step.Run()
	for calls := 1; calls < 5 && c.scope.Session().Captures() && !c.replayed; calls++ {
		c.replayed = c.step.Captured()
		c.step.Run()
	}
	for name, tensor := range c.got {
		var want []float64
		for i := range checkedRows {
			want = append(want, rows[i%len(rows)].answer(c.request, ring)[name]...)
		}
		for i, got := range torch.Values[float64](tensor) {
			if got != want[i] && !(math.Abs(got-want[i]) < 1e-4) {
				t.Fatalf("%s is %v, want %v", name, tensor.Floats(), want)
			}
		}
	}
}

func TestADatasetIsDrawnAsTheReferenceIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRequest(t)
		d, rows := drawDataset(t)
		require.NoError(t, torch.RunWith(torch.Options{Threads: 1}, func(s *torch.Scope) {
			b, err := New(s, d, testUnits(r), r)
			require.NoError(t, err)
			c := newChecker(s, b)
			c.check(t, rows, false)
			require.True(t, c.step.Captured())
		}))
	})
}

// restore does what saving and loading a checkpoint do.
func restore(to, from *Ring) {
	saved, state := map[string]any{}, map[string]any{}
	from.AddState(saved, "")
	to.AddState(state, "")
	for name, pointer := range state {
		own, value := reflect.ValueOf(pointer).Elem(), reflect.ValueOf(saved[name]).Elem()
		if own.Kind() == reflect.Slice {
			value = reflect.AppendSlice(own.Slice(0, 0), value)
		}
		own.Set(value)
	}
}

// Streams take their steps in any order, as the agents of parallel environments do when some are out. Episodes are
// ended, given up, or go on after a termination. The ring grows, wraps round and is resumed, also with another capacity.
func TestARingIsDrawnAsTheReferenceIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacities := rapid.IntRange(1, 20)
		config := RingConfig{Request: drawRequest(t), Capacity: capacities.Draw(t, "capacity"), Expected: rapid.Int64Range(0, 30).Draw(t, "expected"), ObsSize: 1}
		var logged, slots, arrivals []*step
		if rapid.Bool().Draw(t, "data") {
			config.Start, logged = drawDataset(t)
		}
		// A strict session copies rows to its tables, as a GPU does.
		options := torch.Options{Threads: 1, Strict: rapid.Bool().Draw(t, "strict"), Warn: func(message string) { t.Errorf("%s", message) }}
		require.NoError(t, torch.RunWith(options, func(s *torch.Scope) {
			ring, err := NewRing(s, config, testUnits(config.Request))
			require.NoError(t, err)
			c, open, added, id := newChecker(s, ring.Store), make([]*episode, rapid.IntRange(1, 4).Draw(t, "streams")), 0, 0.0
			evict := func() {
				for ; len(arrivals) > config.Capacity; arrivals = arrivals[1:] {
					arrivals[0].episode.steps = arrivals[0].episode.steps[1:]
				}
			}
			for range rapid.IntRange(1, 6).Draw(t, "rounds") {
				for range rapid.IntRange(1, 40).Draw(t, "additions") {
					stream, kind := rapid.IntRange(0, len(open)-1).Draw(t, "stream"), rapid.SampledFrom([]rune("............tTgm")).Draw(t, "kind")
					first := open[stream] == nil || open[stream].ended || kind == 'g'
					if id++; first {
						open[stream] = &episode{}
					}
					e := open[stream]
					p := &step{id: id, next: id + 0.5, reward: float64(int(id)%5 - 2), terminated: kind == 'T' || kind == 'm', episode: e}
					e.steps, e.ended, arrivals = append(e.steps, p), kind == 't' || kind == 'T', append(arrivals, p)
					if slot := added % config.Capacity; slot < len(slots) {
						slots[slot] = p
					} else {
						slots = append(slots, p)
					}
					added++
					evict()
					ring.Add(stream, Transition{
						Obs: []float32{float32(id)}, NextObs: []float32{float32(p.next)}, Action: []float32{float32(id / 10)},
						Reward: p.reward, Terminated: p.terminated, First: first, Last: e.ended,
					})
				}
				if resume := rapid.SampledFrom([]string{"no", "no", "same", "resized"}).Draw(t, "resume"); resume != "no" {
					if resume == "resized" {
						config.Capacity = capacities.Draw(t, "capacity")
					}
					old := ring
					ring, err = NewRing(s, config, testUnits(config.Request))
					require.NoError(t, err)
					restore(ring, old)
					if c = newChecker(s, ring.Store); len(slots) != min(added, config.Capacity) {
						evict()
						slots, added = slices.Clone(arrivals), len(arrivals)
						clear(open)
					}
				}
				ring.Flush()
				c.check(t, slices.Concat(logged, slots), true)
			}
		}))
	})
}
