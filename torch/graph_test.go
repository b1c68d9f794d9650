package torch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/native"
)

// The CPU's tape is put on trial as a GPU's graph would be. The tape of another body stands for a race.
func TestReplaysOnTrialNeverSpoilTheResult(t *testing.T) {
	run := func(options Options, faulty bool) (end []float32, step *Step, warnings []string) {
		options.Warn = func(message string) { warnings = append(warnings, message) }
		require.NoError(t, RunWith(options, func(s *Scope) {
			g, x := s.Generator(1), s.Zeros(5)
			step = s.Step("walk", func(*Scope) { x.Set(x.Add(g.Normal(5))) })
			for range warmUpCalls + 1 {
				step.Run()
			}
			if step.Captured() {
				step.graph.trials = trialReplays
				step.graph.state = func() []Tensor { return s.Call("view.dtype", x, Uint8) }
			}
			for call := range 8 {
				if faulty && call == 0 {
					replaceGraph(step, func(s *Scope) { x.Set(x.Sub(g.Normal(5))) })
				}
				step.Run()
			}
			end = x.Floats()
		}))
		return end, step, warnings
	}
	want, _, _ := run(Options{NoGraphs: true}, false)

	got, step, warnings := run(Options{}, false)
	assert.Equal(t, want, got)
	assert.Empty(t, warnings)
	assert.False(t, step.chain)
	assert.Zero(t, step.graph.trials)

	got, step, warnings = run(Options{}, true)
	assert.Equal(t, want, got)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "one chain")
	assert.True(t, step.chain && step.Captured())
}

// replaceGraph gives a step the tape of another body, and leaves the state as it was.
func replaceGraph(p *Step, body func(s *Scope)) {
	g := p.graph
	state := g.state()
	before := g.save(state)
	other := &Step{scope: p.scope, body: body, first: p.first}
	other.eagerly(func() { other.capture(g.session) })
	g.address, other.graph.address = other.graph.address, g.address
	g.restore(p.scope, state, before)
}

func TestOnlyAGPUThatCanBeUsedIsChosen(t *testing.T) {
	old := native.GPU{Name: "K80", Problem: "it is too old"}
	gpus := []native.GPU{old, {Name: "A100"}, {Name: "A100"}}
	for turn, want := range []Device{"cuda:1", "cuda:2", "cuda:1"} {
		got, err := Auto.among(gpus, turn)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := Device("cuda:0").among(gpus, 0)
	assert.ErrorContains(t, err, "cuda:0 (K80): it is too old")
	_, err = Device("cuda:3").among(gpus, 0)
	assert.ErrorContains(t, err, "the last GPU here is cuda:2")
	_, err = Auto.among([]native.GPU{old}, 0)
	assert.ErrorContains(t, err, "it is too old\nTo use the CPU, train with --device cpu")
}
