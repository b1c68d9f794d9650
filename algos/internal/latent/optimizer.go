package latent

import (
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Optimizer is one Adam over networks of which some belong to the actor, and so can be frozen.
type Optimizer struct {
	rate, maxNorm float64
	actor, rest   *optim.Adam
}

// NewOptimizer returns one that s owns. Either group may be empty.
func NewOptimizer(s *torch.Scope, run *agent.Setup, rate, maxNorm float64, actor, rest nn.Group) *Optimizer {
	config, decay := optim.AdamConfig{Rate: rate, Epsilon: 1e-7}, run.Network.WeightDecay
	return &Optimizer{rate, maxNorm, optim.NewAdamW(s, config, decay, actor), optim.NewAdamW(s, config, decay, rest)}
}

// Freeze says whether the actor's networks are to stay as they are. Call it between steps.
func (o *Optimizer) Freeze(frozen bool) {
	if frozen {
		o.actor.SetRate(0)
	} else {
		o.actor.SetRate(o.rate)
	}
}

// Minimize takes one step down a loss's gradient, clipped as a whole.
func (o *Optimizer) Minimize(loss torch.Tensor) {
	gradients, _ := optim.ClipNorm(optim.Gradients(loss, slices.Concat(o.actor.Parameters(), o.rest.Parameters())...), o.maxNorm)
	for _, part := range []*optim.Adam{o.actor, o.rest} {
		if n := len(part.Parameters()); n > 0 {
			part.Apply(gradients[:n])
			gradients = gradients[n:]
		}
	}
}

// State implements [nn.Stateful].
func (o *Optimizer) State() nn.StateDict { return nn.Group{"actor": o.actor, "rest": o.rest}.State() }
