package dist_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
)

func ExampleTanhNormal() {
	err := torch.Run(func(s *torch.Scope) {
		d := dist.TanhNormal{Mean: s.Zeros(2, 1), LogStd: s.Zeros(1)}
		// tanh(20) rounds to 1, and its density is finite all the same.
		fmt.Printf("%.4f\n", d.LogProbOfRaw(s.Floats([]float32{1, 20}, 2, 1)).Floats())
	})
	fmt.Println(err)
	// Output:
	// [-0.5514 -162.3052]
	// <nil>
}

func TestDistributionsMatchPyTorch(t *testing.T) {
	var want map[string][]float32
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/distributions.py"), &want))
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(3)
		mean, logStd, x := s.Variable(g.Normal(4, 3)), s.Variable(g.Uniform(-1, 0, 3)), s.Variable(g.Uniform(-1, 1, 4, 3))
		normal, choice := dist.Normal{Mean: mean, LogStd: logStd}, dist.Categorical{Logits: mean}
		sample := normal.Sample(g)
		squashed, logProb := dist.TanhNormal(normal).Sample(g)
		gradients := torch.Grad(normal.LogProb(x).Square().Sum(), mean, logStd, x)
		got := map[string]torch.Tensor{
			"sample": sample, "log_prob": normal.LogProb(x), "entropy": normal.Entropy(),
			"d_mean": gradients[0], "d_log_std": gradients[1], "d_x": gradients[2],
			"tanh_sample": squashed, "tanh_sample_log_prob": logProb, "tanh_log_prob": dist.TanhNormal(normal).LogProb(x),
			"tanh_d_log_std":  torch.Grad(logProb.Sum(), logStd)[0],
			"choice_log_prob": choice.LogProb(torch.From(s, []int64{0, 2, 1, 1})), "choice_entropy": choice.Entropy(),
		}
		require.Len(t, got, len(want))
		for name, x := range got {
			assert.InEpsilonSlice(t, want[name], x.Floats(), 1e-4, name)
		}
	}))
}

func TestChoicesFollowTheirProbabilitiesInAStep(t *testing.T) {
	require.NoError(t, torch.RunWith(torch.Options{Strict: true}, func(s *torch.Scope) {
		const draws = 20000
		logits := s.Floats([]float32{0.6, 0, 0.3, 0.1}).Log()
		g, counts := s.Generator(0), s.Zeros(4)
		step := s.Step("draw", func(s *torch.Scope) {
			index := dist.Categorical{Logits: logits.Expand(draws/2, 4)}.Sample(g)
			counts.Set(counts.Add(s.Op("eq.Tensor", index.Unsqueeze(1), s.Arange(4)).Sum(0)))
		})
		step.Run()
		step.Run()
		assert.InDeltaSlice(t, []float32{0.6, 0, 0.3, 0.1}, counts.Times(1.0/draws).Floats(), 0.012)
		assert.Zero(t, counts.Floats()[1])
		assert.InDelta(t, -0.6*math.Log(0.6)-0.3*math.Log(0.3)-0.1*math.Log(0.1), dist.Categorical{Logits: logits}.Entropy().Item(), 1e-6)
	}))
}
