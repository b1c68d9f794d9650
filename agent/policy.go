package agent

import (
	"fmt"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Policy returns a copy of the policy as it is now. It acts in the log's own units, and keeps any history itself.
func (a *Agent) Policy() (*policy.Policy, error) {
	c, t := &a.config, a.setup.Transform
	p := &policy.Policy{
		Observation: a.inputs.Observations, Action: t.Actions, Normalizer: t.Observations, Masked: a.inputs.Masked,
		Env: c.Env, Origin: fmt.Sprintf("%s after %d steps, seed %d", c.Algorithm.Name, a.step, c.Seed),
	}
	_, p.WithoutPlanner = c.planning()
	p.EnvOptions, p.EnvFiles = a.envOptions()
	if err := a.session.Do(func(*torch.Scope) {
		if own, has := a.learner.(Normalizing); has {
			p.Normalizer = own.Normalizer()
		}
		for i, member := range a.members() {
			network := p
			if i > 0 {
				network = p.Seat(0)
				p.Teammates = append(p.Teammates, network)
			}
			network.Layers, network.Head = member.Actor().Describe()
			if upper, has := member.Actor().(TwoLevel); has {
				network.Skills = upper.Skills()
			}
		}
	}); err != nil {
		return nil, err
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return p.WithHistory(), nil
}

// Weights returns a copy of the networks' weights, sorted by name.
func (a *Agent) Weights() (weights []tensorfile.Tensor, err error) {
	err = a.session.Do(func(s *torch.Scope) { weights = nn.Save(s, a.learner.State().Networks) })
	return weights, err
}
