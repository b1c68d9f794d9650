package agent

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// validator judges a learner without a simulator. With no held-out data it looks at the training
// data, only to see whether the critic has run away.
type validator struct {
	buffers []*replay.Store // for each member
	warned  bool
}

// Validation draws the same rows every time, and enough of them for errors of about 1%.
// Images cost far more, so there are fewer of them.
const validationBatches, validationBatch, imageBatch = 16, 1024, 128

// validate returns the held-out figures, under their names in the log.
func (a *Agent) validate(s *torch.Scope) (map[string]float64, error) {
	if a.config.Algorithm.Online {
		return map[string]float64{}, nil
	}
	members := a.members()
	batches := validationBatches * len(members)
	if a.inputs.HeldOut == nil {
		batches = len(members)
	}
	size := validationBatch
	if a.setup.cameras != nil {
		size = imageBatch
	}
	figures := map[string]float64{}
	s.With(func(s *torch.Scope) {
		g := s.HostGenerator(torch.SeedFor(0, "validation"))
		add := func(name string, x torch.Tensor) { figures["validation/"+name] += x.Mean().Item() / float64(batches) }
		for i := range batches {
			member := members[i%len(members)]
			s.With(func(s *torch.Scope) {
				s.NoGrad(func() {
					b := a.validator.buffers[i%len(members)].Sample(g, size)
					action := member.Actor().Act(b.Seen())
					if actor, has := member.Actor().(Likelihood); has {
						if logProb := actor.ChoiceLogProb(b.Seen(), b.Action); logProb.Defined() {
							add("cross_entropy", logProb.Neg())
						}
					}
					if a.setup.Transform.Actions.Discrete() {
						add("action_error", action.NotEqual(b.Action).To(torch.Float32))
					} else {
						add("action_error", action.Sub(b.Action).Square())
					}
					if valuer, hasCritic := member.(Valuer); hasCritic {
						q, target := valuer.Values(b, g)
						add("q_mean", q)
						add("td_error", q.Sub(target).Square())
					}
				})
			})
		}
	})
	for name, value := range figures {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, metrics.Diverged("%s is %v at step %d", name, value, a.step)
		}
	}
	if valuer, hasCritic := members[0].(Valuer); hasCritic {
		t := a.setup.Transform
		if err := a.checkPossible(figures["validation/q_mean"], valuer.Discount()); err != nil {
			return nil, err
		}
		figures["validation/q_mean"] = t.LogValue(figures["validation/q_mean"], valuer.Discount())
		figures["validation/td_error"] /= t.RewardScale * t.RewardScale
	}
	if a.inputs.HeldOut == nil {
		clear(figures)
	}
	return figures, nil
}

// checkPossible warns, once, of a mean Q beyond what the best reward, earned for ever, would add up to. Far beyond that it
// fails, unless there is an environment: the returns then show the harm, and a comparison must count them.
func (a *Agent) checkPossible(q, discount float64) error {
	if discount == 1 {
		return nil
	}
	t, rewards := a.setup.Transform, a.inputs.Train.Rewards
	highest, lowest := t.Reward(float64(slices.Max(rewards))), t.Reward(float64(slices.Min(rewards)))
	best := max(0, highest) / (1 - discount)
	// The slack is for a critic that is still near its random start, or rightly near the limit.
	if q <= 1.05*best+1 {
		return nil
	}
	finding := fmt.Sprintf("at step %d the mean Q is %.4g, but these rewards allow no return above %.4g",
		a.step, t.LogValue(q, discount), t.LogValue(best, discount))
	const advice = "keep the policy closer to the data, or try another algorithm"

	// An entropy bonus is in values too, and does not shrink with the rewards. Hence the 1.
	limit := a.config.Validation.MaxQ * max(highest, -lowest, 1) / (1 - discount)
	if a.env == nil && limit > 0 && q > limit {
		return fmt.Errorf("%s: the critic has diverged; %s (validation.max_q=0 trains on)", finding, advice)
	}
	if !a.validator.warned {
		a.validator.warned = true
		a.warn(fmt.Sprintf("%s: the critic overestimates, and the policy is likely to be poor; %s", finding, advice))
	}
	return nil
}
