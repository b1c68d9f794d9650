package soft

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// Learner is a core whose update is one step. It is an [agent.Learner] and an [agent.Valuer].
type Learner struct {
	*Core
	learn    *torch.Step
	discount float64
	target   func(b replay.Batch, g *torch.Generator, discount float64) torch.Tensor
}

// NewLearner returns one. Validation judges its critics by the target, such as [Core.Target], under the discount.
func NewLearner(core *Core, update *torch.Step, discount float64, target func(b replay.Batch, g *torch.Generator, discount float64) torch.Tensor) *Learner {
	return &Learner{Core: core, learn: update, discount: discount, target: target}
}

// Update implements [agent.Learner].
func (l *Learner) Update(number int64) {
	l.Policy.Schedule(number)
	l.learn.Run()
}

// Values implements [agent.Valuer].
func (l *Learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.Critic.Q(b.Obs, b.Action).Mean(0), l.target(b, g, l.discount)
}

func (l *Learner) Discount() float64  { return l.discount }
func (l *Learner) Actor() agent.Actor { return l.Policy }
