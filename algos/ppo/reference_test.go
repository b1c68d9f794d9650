package ppo

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

type array struct {
	Shape  []int
	Values []float64
}

// referenceCase is all that PyTorch is told: the settings, the first weights, and what the environments said.
type referenceCase struct {
	Settings map[string]any
	Weights  map[string]array
	Rollouts []referenceRollout
}

type referenceRollout struct {
	Steps  []json.RawMessage
	Firsts [][][]int64 // the sample that begins each sequence of each minibatch of each pass
}

func arraysOf(s *torch.Scope, from nn.Stateful) map[string]array {
	arrays := map[string]array{}
	for _, x := range nn.Save(s, from) {
		arrays[x.Name] = array{x.Shape, x.Float64()}
	}
	return arrays
}

// playAndLearn drives the learner through two rollouts, so that normalisers and memories carry over.
func playAndLearn(t *testing.T, task team, settings string) (c referenceCase, end map[string]array) {
	config := configure(t, task, settings)
	c.Settings = config.Values()
	v := vectorOf(t, config)
	inspect(t, open(t, config), func(s *torch.Scope, l *learner) {
		c.Weights = arraysOf(s, l.State().Networks)
		actions := make([]float32, len(l.drawn))
		for number := range 2 {
			var r referenceRollout
			for due := 0; due == 0; {
				l.Choose(v, actions)
				transitions, err := v.Step(actions)
				assert.NoError(t, err)
				due = l.Observe(actions, transitions)
				step, err := json.Marshal([]any{actions, transitions})
				assert.NoError(t, err)
				r.Steps = append(r.Steps, step)
			}
			twin := rand.New(rand.NewPCG(uint64(number), 0))
			l.shuffler = rand.New(rand.NewPCG(uint64(number), 0))
			for range l.cfg.Epochs {
				rows, firsts := l.table.shuffle(twin), [][]int64(nil)
				for i := range l.table.minibatches {
					firsts = append(firsts, rows[i*l.table.rows.Len():][:l.table.sequences])
				}
				r.Firsts = append(r.Firsts, firsts)
			}
			c.Rollouts = append(c.Rollouts, r)
			l.Update(int64(number))
		}
		end = arraysOf(s, l.State().Networks)
		end["rate"] = array{Values: []float64{l.rate}}
	})
	return c, end
}

// Adam would hide the size of a gradient, but not with an epsilon as large as the gradients.
func TestUpdatesMatchPyTorch(t *testing.T) {
	const common = "adam_epsilon=0.1 learning_rate=0.05 head_gain=1 "
	var cases []referenceCase
	var ours []map[string]array
	for _, c := range []struct {
		discrete bool
		settings string
	}{
		{true, ""},
		{false, "bounds_weight=0.3 entropy_weight=0.1 observation_clip=1.2 reward.scale=2 reward.shift=-1 critic_learning_rate=0.02 max_ratio=1.3"},
		{true, "critic_input=state activation=relu entropy_weight=0.1 value_clip=0.05 huber_delta=0.5 joint_clip=false batch_size=0 epochs=4"},
		{false, "normalize_observations=false normalize_values=false normalize_advantages=false max_gradient_norm=0 learn_std=false bootstrap_time_limits=false learning_rate=0.005"},
		{true, "recurrent=gru critic_input=both rate_schedule=adaptive learning_rate=0.005 kl_target=0.1 adapt_after=minibatch"},
		{false, "recurrent=lstm layer_norm=true rate_schedule=adaptive kl_target=1e-4 max_kl=0.01 epochs=6"},
	} {
		start, end := playAndLearn(t, team{discrete: c.discrete}, common+c.settings)
		cases, ours = append(cases, start), append(ours, end)
	}
	text, err := json.Marshal(cases)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "cases.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	var theirs []map[string][]float64
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/reference.py", path), &theirs))

	require.Len(t, theirs, len(cases))
	for i, results := range theirs {
		require.Greater(t, len(results), 12)
		for name, want := range results {
			// The error is measured against how far training moved the tensor.
			var moved, apart float64
			require.Len(t, ours[i][name].Values, len(want), name)
			for j, got := range ours[i][name].Values {
				before := 0.0
				if start, has := cases[i].Weights[name]; has {
					before = start.Values[j]
				}
				moved, apart = math.Hypot(moved, want[j]-before), math.Hypot(apart, want[j]-got)
			}
			assert.LessOrEqual(t, apart, 1e-3*moved, "case %d: %s", i, name)
		}
	}
}
