package exporter

import (
	"encoding/json"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/policy"
)

// guarded gives a policy a summary of standard normal observations, and a clone with other layers.
func (m maker) guarded(p *policy.Policy) *policy.Policy {
	var rows [][]float32
	for range 400 {
		rows = append(rows, m.normals(observationSize, 1))
	}
	guarded, err := p.WithClone(m.randomize(*p))
	if err != nil {
		panic(err)
	}
	guarded.Summary = p.Summarize(slices.Values(rows))
	return guarded
}

func TestONNXRuntimeGuardsAlike(t *testing.T) {
	const missing = 12345 // which guard.py takes for NaN
	const reward = 0.125  // at each step, as in guard.py
	m, dir := maker{rand.New(rand.NewPCG(5, 6))}, t.TempDir()
	all := m.policies()
	maps.Copy(all, m.enclosing(all))
	all["limited"] = all["recurrent"]
	options := map[string]policy.GuardOptions{
		"leaky":      {},
		"recurrent":  {Fallback: policy.FixedFallback, Fixed: []float32{0.5}, MaxChange: []float32{0.1, float32(math.Inf(1))}},
		"limited":    {MaxChange: []float32{0.1, 0.2}},
		"set-points": {Fallback: policy.FixedFallback, Fixed: []float32{18}},

		"chunked flow": {Fallback: policy.FixedFallback, Fixed: []float32{0.5}},
		"transformer":  {Fallback: policy.FixedFallback, Fixed: []float32{0.5}},
	}
	for name, o := range options {
		all[name] = m.guarded(all[name])
		write := func(w io.Writer) error { return GuardedONNX(w, all[name], o) }
		require.NoError(t, atomicfile.Write(filepath.Join(dir, name+".onnx"), write))
	}
	var steps [][]float32
	for step := range 60 {
		observation := m.normals(observationSize, oneOf(m, 1.0, 1, 3))
		if step%7 == 0 || step > 30 && step < 45 {
			observation[step%observationSize] = oneOf[float32](m, -999, 3e38, missing)
		}
		steps = append(steps, observation)
	}
	text, err := json.Marshal(steps)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "observations.json"), text, 0o600))
	var theirs map[string][]struct {
		Action   []float32
		Novelty  float32 // 0 for infinity
		Familiar bool
	}
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/guard.py", dir), &theirs))

	for name, o := range options {
		guard, err := all[name].NewGuard(o)
		require.NoError(t, err)
		for step, observation := range steps {
			its := theirs[name][step]
			if at := slices.Index(observation, missing); at >= 0 {
				assert.False(t, its.Familiar || its.Novelty != 0)
				if observation = slices.Clone(observation); o.Fallback == policy.NoFallback {
					continue
				}
				observation[at] = float32(math.NaN())
			}
			ours, err := guard.Act(observation)
			if name == "limited" && err != nil { // 3e38 is too large for the network
				continue
			}
			require.NoError(t, err)
			require.NoError(t, guard.Hear(reward))
			requireSameAction(t, all["leaky"], ours.Action, its.Action, name)
			assert.Equal(t, ours.Familiar, its.Familiar)
			if its.Novelty > 0 {
				assert.InEpsilon(t, ours.Novelty, its.Novelty, 1e-4)
			}
		}
	}
}
