package skimo

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/internal/reference"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// warmedUp calls f with a learner that has played, and has made no update.
func warmedUp(t *testing.T, algorithm agent.Algorithm, settings string, f func(s *torch.Scope, l *learner)) map[string]any {
	c, err := suite.Cases(algorithm)[0].Config(200, strings.Fields("learning_starts=1000 "+settings)...)
	require.NoError(t, err)
	a, err := agent.New(c)
	require.NoError(t, err)
	defer a.Close()
	_, err = a.Train(t.Context())
	require.NoError(t, err)
	require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) { f(s, l.(*learner)) }))
	values := c.Values()
	values["init"] = c.InitPolicy != nil
	return values
}

func TestUpdatesMatchPyTorch(t *testing.T) {
	for settings, algorithm := range map[string]agent.Algorithm{"prior.weight=0.1": Algorithm, "sac=true": Algorithm, "actor_states=imagined window=3": Flat} {
		var start, end []tensorfile.Tensor
		values := warmedUp(t, algorithm, settings, func(s *torch.Scope, l *learner) {
			learned := nn.Group{"": l.State().Networks, "prior_weight": l.logWeight}
			start = nn.Save(s, nn.Group{"": learned, "noise": nn.StateDict{"": torch.From(s, l.run.Noise.State())}})
			start = append(start, tensorfile.FromFloat32("ceiling", []float32{float32(l.prizes.ceiling(l.cfg.Discount))}))
			for i := range int64(4) {
				l.Update(i)
				w := l.windows(s)
				start = append(start, nn.Save(s, nn.Group{fmt.Sprint("batch", i): nn.StateDict{"obs": w.obs, "skills": w.skills, "reward": w.reward, "terminated": w.terminated}})...)
			}
			end = nn.Save(s, learned)
		})
		t.Run(settings, func(t *testing.T) { reference.Compare(t, "algos/testdata/skimo.py", values, start, end, 2e-4) })
	}
}

func TestAPlanMatchesPyTorch(t *testing.T) {
	var start, end []tensorfile.Tensor
	values := warmedUp(t, Algorithm, "window=3 plan.temperature=30", func(s *torch.Scope, l *learner) {
		obs, memory := []float32{0.3, -0.5}, []float32{3, 9, 9, 0.1, 0.2, 0.3, 0.4}
		normalized := append([]float32{}, obs...)
		l.run.Transform.Normalize(normalized)
		start = nn.Save(s, nn.Group{"": l.parts(), "encoder": l.Encoder, "prior": l.Prior, "noise": nn.StateDict{"": torch.From(s, l.exploring.State())},
			"obs": nn.StateDict{"": s.Floats(normalized, 1, 2)}, "old": nn.StateDict{"": s.Floats([]float32{0.1, 0.2, 0.3, 0.4, 0, 0}, 3, 1, 2)}})
		skill := l.planner.plan(obs, 1000, 1, memory)
		end = []tensorfile.Tensor{tensorfile.FromFloat32("skill", skill), tensorfile.FromFloat32("mean", memory[1:])}
	})
	reference.Compare(t, "scripts/bench/peer_planner.py", values, start, end, 1e-4)
}

func TestPlansGrowAndNarrow(t *testing.T) {
	n, floor := PlanConfig{Schedule: 1_000_000}.at(500_000, 10)
	assert.InDeltaSlice(t, []float64{5, 0.255}, []float64{float64(n), floor}, 1e-9)
	n, floor = PlanConfig{Schedule: 25_000}.at(5000, 10)
	assert.InDeltaSlice(t, []float64{2, 0.402}, []float64{float64(n), floor}, 1e-9)
}

func TestNumbersWorkedOutOnPaper(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		assert.InDelta(t, 12.67309, discounted(s.Full(1, 3, 1), s.Full(10, 1), 0.99).Item(), 1e-5)
		mean, deviation := PlanConfig{Momentum: 0.1}.refit(s.Floats([]float32{1, 0}, 1, 2, 1), s.Floats([]float32{0, -1}).Softmax(0), s.Zeros(1, 1, 1), s.Full(0.01))
		assert.InDeltaSlice(t, []float64{0.6580, 0.4434}, []float64{mean.Item(), deviation.Item()}, 1e-4)
		ones, twos := s.Full(1, 2, 7), s.Full(2, 2, 7)
		total, _ := modelLoss(ones, squaredErrors{ones, ones}, squaredErrors{twos, twos}, latent.Decays(s, 2, 0.5))
		assert.InDelta(t, 2.2875, total.Item(), 1e-6)
	}))
}

func TestNoTargetExceedsWhatTheRewardsAllow(t *testing.T) {
	p := noPrizes()
	for _, skill := range []replay.Transition{{Reward: -1}, {Reward: 2}, {Reward: 100, Terminated: true}, {Reward: 50, Terminated: true}} {
		p.add(skill)
	}
	assert.InDeltaSlice(t, []float64{100, 200}, []float64{p.ceiling(0.9), p.ceiling(0.99)}, 1e-9)

	for settings, capped := range map[string]bool{"": true, "cap_values=false": false} {
		warmedUp(t, Algorithm, settings, func(s *torch.Scope, l *learner) {
			l.prizes = prizes{Going: -50, Ending: -60} // A fresh critic's values are near 0.
			l.Update(0)
			w := l.windows(s)
			next := l.target(w, latent.After(latent.Encode(l.Encoder.Eval, w.obs))).Sub(w.reward)
			if capped {
				assert.InDelta(t, -60*l.cfg.Discount, next.Min().Item(), 1e-3)
			} else {
				assert.Greater(t, next.Min().Item(), -10.0)
			}
		})
	}
}

func TestThePriorAndTheSkillsStayFrozen(t *testing.T) {
	warmedUp(t, Algorithm, "", func(s *torch.Scope, l *learner) {
		obs, frozen := s.HostGenerator(0).Normal(50, 2), nn.Group{"0": l.frozen.Parts(), "1": l.LowEncoder, "2": l.Low}
		kl := func() float64 { return l.divergence(l.At(l.Encoder.Eval(obs)), obs).Max().Item() }
		before := nn.Save(s, frozen)
		assert.Zero(t, kl())
		l.Update(0)
		assert.Negative(t, l.logWeight.Item(), "α falls while the divergence is below its target")
		assert.Positive(t, kl())
		assert.Equal(t, before, nn.Save(s, frozen))
	})
	warmedUp(t, Flat, "prior.target=1e-6", func(_ *torch.Scope, l *learner) {
		l.Update(0)
		assert.Greater(t, l.logWeight.Item(), math.Log(0.01)+1e-4)
	})
}

func TestVisitsStayAnEvenSample(t *testing.T) {
	v := &visits{Stride: 1}
	for i := range 20_000 {
		v.add(complex(float64(i), 0))
	}
	for i, place := range v.Places[:5000] {
		require.Equal(t, complex(float32(4*i), 0), place)
	}
}

func BenchmarkPlan(b *testing.B) {
	c := agent.NewConfig(Algorithm).Learner.(*Config)
	require.NoError(b, torch.RunWith(torch.Options{Device: torch.CPU, Threads: 1}, func(s *torch.Scope) {
		run := &agent.Setup{ObsSize: 4, Weights: s.HostGenerator(0)}
		run.Transform.Actions.Low = make([]float32, 4)
		policy, err := latent.Shape(c.Shape).NewPolicy(s, run, 0, 1)
		require.NoError(b, err)
		p := c.newPlanner(s, newModel(s, run.Weights, policy), replay.Transform{}, s.Generator(0))
		obs, memory := make([]float32, 4), make([]float32, p.memorySize())
		for b.Loop() {
			p.plan(obs, c.Plan.Schedule, 1, memory)
		}
	}))
}
