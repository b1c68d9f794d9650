package suite_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/algos/iql"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data/replay"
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
		"a frozen actor stays as init= gave it": func(l *spoilt, _ *torch.Scope, run *agent.Setup) {
			l.update = func(number int64) { l.Learner.Update(number + run.FrozenSteps) }
		},
		"it learns a tiny task": func(l *spoilt, _ *torch.Scope, _ *agent.Setup) { l.update = func(int64) {} },
		"a stopped run continues bit for bit": func(l *spoilt, _ *torch.Scope, _ *agent.Setup) {
			l.state = func() agent.State { return agent.State{Networks: l.Learner.State().Networks} }
		},
		"a longer run continues bit for bit": func(l *spoilt, _ *torch.Scope, _ *agent.Setup) {
			unsaved := 0
			l.update = func(number int64) {
				if unsaved++; unsaved > 100 {
					l.Learner.Update(number)
				}
			}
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
		assert.Error(t, named(t, name).Run(suite.Cases(algorithm)[0]), name)
	}
}

func named(t *testing.T, name string) suite.Check {
	checks := suite.Checks()
	at := slices.IndexFunc(checks, func(check suite.Check) bool { return check.Name == name })
	require.GreaterOrEqual(t, at, 0, name)
	return checks[at]
}

// rewardBlind is IQL whose critics see no rewards.
type rewardBlind struct{ iql.Config }

func (r *rewardBlind) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	sound, err := r.Config.NewLearner(s, run)
	blind := agent.Hooks{Draw: func(g *torch.Generator, n int) replay.Batch {
		b := run.Buffer().Sample(g, n)
		b.Reward = b.Reward.ZerosLike()
		return b
	}}
	state := func() agent.State {
		state := sound.State()
		state.Hooks = append(state.Hooks, blind)
		return state
	}
	return &spoilt{sound, sound.Update, state, sound.Actor()}, err
}

func TestOnlyACriticThatLooksAheadBeatsTheLog(t *testing.T) {
	useless, cloning := iql.Algorithm, bc.Algorithm
	useless.Defaults = func(run *agent.Config) agent.LearnerConfig {
		return &rewardBlind{*iql.Algorithm.Defaults(run).(*iql.Config)}
	}
	cloning.Imitates = false
	beats := named(t, "it beats its log by looking ahead")
	for _, discrete := range []bool{false, true} {
		for name, c := range map[string]suite.Case{
			"a useless critic":       {Algorithm: useless},
			"a short-sighted critic": {Algorithm: iql.Algorithm, Settings: []string{"discount=0.01"}},
			"cloning":                {Algorithm: cloning},
		} {
			c.Discrete, c.Device = discrete, torch.CPU
			assert.ErrorContains(t, beats.Run(c), "where spending all is -1", "%s, discrete: %t", name, discrete)
		}
	}
	assert.NoError(t, beats.Run(suite.Cases(iql.Algorithm)[0]))
	assert.NoError(t, named(t, "it learns a tiny task").Run(suite.Cases(useless)[0]), "the other task needs no critic")
}

func TestACheckThatDoesNotApplySaysWhy(t *testing.T) {
	for name, want := range map[string]string{
		"it beats its log by looking ahead":   "it only imitates",
		"the wrong kind of action is refused": "it learns both kinds",
		"no tensor leaks":                     "",
	} {
		c, said := suite.Cases(bc.Algorithm)[0], ""
		c.Skipped = func(reason string) { said = reason }
		assert.NoError(t, named(t, name).Run(c))
		assert.Equal(t, want, said, name)
	}
}
