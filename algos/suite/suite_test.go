package suite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// faulty is behaviour cloning with one mistake, which some check must find.
type faulty struct {
	bc.Config
	spoil func(l *spoilt, s *torch.Scope, run *agent.Setup)
}

type spoilt struct {
	agent.Learner
	update func(number int64)
	state  func() agent.State
	actor  agent.Actor
}

func (f *faulty) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	sound, err := f.Config.NewLearner(s, run)
	l := &spoilt{sound, sound.Update, sound.State, sound.Actor()}
	f.spoil(l, s, run)
	return l, err
}

func (l *spoilt) Update(number int64) { l.update(number) }
func (l *spoilt) State() agent.State  { return l.state() }
func (l *spoilt) Actor() agent.Actor  { return l.actor }

type misdescribed struct{ agent.Actor }

func (m misdescribed) Describe() ([]policy.Layer, policy.Head) {
	layers, head := m.Actor.Describe()
	head.Output = policy.RescaleClip
	return layers, head
}

func TestTheChecksFindFaults(t *testing.T) {
	everMade := int64(0)
	for name, spoil := range map[string]func(l *spoilt, s *torch.Scope, run *agent.Setup){
		"the same seed gives the same weights": func(l *spoilt, _ *torch.Scope, run *agent.Setup) {
			everMade++
			run.Generator("batches").Seed(everMade)
		},
		"no tensor leaks": func(l *spoilt, s *torch.Scope, _ *agent.Setup) {
			l.update = func(int64) { s.Zeros(1) }
		},
		"every step can be captured": func(l *spoilt, _ *torch.Scope, run *agent.Setup) {
			step := run.Step("peek", func(*torch.Scope) agent.Stats { run.Sample(1).Obs.Floats(); return nil })
			l.update = func(int64) { step.Run() }
		},
		"the saved policy acts like the live one": func(l *spoilt, _ *torch.Scope, _ *agent.Setup) { l.actor = misdescribed{l.actor} },
		"a frozen actor stays as init= gave it":   func(_ *spoilt, _ *torch.Scope, run *agent.Setup) { run.FrozenSteps = 0 },
		"it learns a tiny task":                   func(l *spoilt, _ *torch.Scope, _ *agent.Setup) { l.update = func(int64) {} },
		"a stopped run continues bit for bit": func(l *spoilt, _ *torch.Scope, _ *agent.Setup) {
			l.state = func() agent.State { return agent.State{Networks: l.Learner.State().Networks} }
		},
		"updates match the CPU's stock operators": func(l *spoilt, s *torch.Scope, _ *agent.Setup) {
			if s.Session().Options().HostRandom {
				l.update = func(number int64) { l.Learner.Update(number); l.Learner.Update(number) }
			}
		},
	} {
		algorithm := bc.Algorithm
		algorithm.Defaults = func(run *agent.Config) agent.LearnerConfig {
			return &faulty{*bc.Algorithm.Defaults(run).(*bc.Config), spoil}
		}
		ran := false
		for _, check := range suite.Checks() {
			if check.Name == name {
				ran = true
				assert.Error(t, check.Run(suite.Cases(algorithm)[0]), name)
			}
		}
		assert.True(t, ran, name)
	}
}
