// Package mobile is MOBILE (Sun et al., "Model-Bellman Inconsistency for Model-based Offline
// Reinforcement Learning", ICML 2023).
//
// An imagined transition's target is lowered by how much the model's members disagree about its
// value, and not about its next observation: a disagreement that changes no value costs nothing. The
// defaults are OfflineRL-Kit's, but for its floor of 0 on targets, which is wrong wherever values can
// be negative, and so is left to min_target.
package mobile

import (
	"errors"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/mopo"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "mobile".
var Algorithm = agent.Algorithm{
	Name: "mobile", Summary: "soft actor-critic in a learned model, wary where its members' values disagree", Continuous: true,
	Defaults: func(run *agent.Config) agent.LearnerConfig {
		run.Steps = 3_000_000
		c := &Config{Settings: mopo.DefaultSettings(), Penalty: 1.5, Samples: 10}
		c.Model.MaxEpochs = 30
		return c
	},
}

// Config holds MOBILE's settings.
type Config struct {
	mopo.Settings
	Penalty   float64  `key:"penalty" help:"β: the value lost for each unit of the elites' disagreement" min:"0"`
	Samples   int      `key:"samples" help:"next observations that each elite draws to measure it" min:"1"`
	MinTarget *float64 `key:"min_target" help:"a floor on the critics' targets, such as 0 where no value is negative (null: none)"`
}

type learner struct {
	*soft.Learner
	cfg   Config
	run   *agent.Setup
	world *dynamics.World
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	if c.Model.Elites < 2 {
		return nil, errors.New("model.elites must be at least 2, for them to disagree")
	}
	core, world, err := c.NewParts(s, run, nil)
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: *c, run: run, world: world}
	l.Learner = soft.NewLearner(core, run.Step("mobile", l.update), c.Discount, core.TargetWithoutEntropy)
	return l, nil
}

// update is algorithm 1 of the paper. The real rows come first.
func (l *learner) update(s *torch.Scope) agent.Stats {
	c := &l.cfg
	b, logged := l.run.Sample(c.BatchSize), l.world.RealRows(c.BatchSize)
	var u torch.Tensor
	s.NoGrad(func() {
		u = inconsistency(l.eliteValues(b.Obs.Narrow(0, logged, c.BatchSize-logged), b.Action.Narrow(0, logged, c.BatchSize-logged)), logged)
	})
	y := l.TargetWithoutEntropy(b, l.run.Noise, c.Discount).AddScaled(-c.Penalty, u)
	if c.MinTarget != nil {
		y = y.AtLeast(l.minTarget())
	}
	criticLoss := loss.EnsembleMSE(l.Critic.Q(b.Obs, b.Action), y).Times(0.5) // the mean of the two critics'
	l.Critic.Optimizer.Minimize(criticLoss)

	stats := l.Improve(b.Obs, l.run.Noise)
	l.Critic.MoveTarget(c.TargetRate)
	stats["critic_loss"], stats["inconsistency"] = criticLoss, u.Mean()
	return stats
}

// minTarget is the setting, which is a return of the logged rewards or of those that reward.scale gives.
func (l *learner) minTarget() float64 {
	if units := l.run.Transform; units.FitsRewards() {
		return units.Value(*l.cfg.MinTarget, l.cfg.Discount)
	}
	return *l.cfg.MinTarget
}

// eliteValues returns what each of the K elites expects the next observation to be worth, [K,M].
func (l *learner) eliteValues(obs, action torch.Tensor) torch.Tensor {
	model, o := l.world.Model, l.run.ObsSize
	p := model.Predict(obs, action)
	mean, std := p.Mean.Rows(model.Elites()).Narrow(2, 0, o).Add(obs), p.Std().Rows(model.Elites()).Narrow(2, 0, o)
	shape := append([]int{l.cfg.Samples}, mean.Shape()...)
	next := mean.AddProduct(1, std, l.run.Noise.Normal(shape...)).Reshape(-1, o)
	nextAction, _ := l.Draw(next, l.run.Noise)
	return l.Critic.MinTarget(next, nextAction).Reshape(shape[:3]...).Mean(0)
}

// inconsistency is the sample deviation of those values over the elites, after a 0 for each real row.
func inconsistency(values torch.Tensor, logged int) torch.Tensor {
	s := values.Scope()
	return torch.Cat(0, s.Zeros(logged), values.Std(0))
}

func (l *learner) State() agent.State { return l.world.AddState(l.Core.State()) }
