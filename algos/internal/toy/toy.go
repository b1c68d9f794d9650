// Package toy keeps the algorithms' examples short: it makes tiny logs, and trains tiny networks.
// The example of package bc does the same by hand. Any error is a panic.
package toy

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Bandit returns a log in which each episode is one of the actions, in [-1, 1], and earns its reward.
// The observation is always 0.
func Bandit(actions, rewards []float32) *data.Dataset { return Choices(0, actions, rewards) }

// Choices is [Bandit] for actions that are indices below n.
func Choices(n int, actions, rewards []float32) *data.Dataset {
	zeros := make([]float32, len(actions))
	return must(data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Choices: n, Observations: zeros, NextObservations: zeros,
		Actions: actions, Rewards: rewards, Terminated: slices.Repeat([]bool{true}, len(actions)),
	}))
}

// Random returns a log of random play in an environment.
func Random(id string, steps int) *data.Dataset {
	env := must(registry.Make(id, nil))
	defer env.Close()
	return must(agent.Record(context.Background(), env, agent.RecordOptions{Steps: steps}))
}

// Run is a trained agent, which the caller must Close.
type Run struct {
	*agent.Agent
	// Logged is the last row of its log, with the final figures.
	Logged map[string]float64
}

// Train runs an algorithm with small networks on a log, if it is not nil. The settings follow those of [suite.Small].
func Train(algorithm agent.Algorithm, log *data.Dataset, settings string) Run {
	usual := strings.Fields("steps=300 hidden=[16,16] batch_size=64 learning_rate=0.01 eval.episodes=1 threads=1 device=cpu action.low=-1 action.high=1")
	small, _ := suite.Small(algorithm.Name)
	c := must(agent.Configure(algorithm, must(agent.ParseSettings(slices.Concat(usual, small, strings.Fields(settings))...))))
	c.Dataset = log
	run := Run{must(agent.New(c)), map[string]float64{}}
	result := must(run.Train(context.Background(), agent.CallbackFunc(func(e *agent.Event) error {
		if e.Moment == agent.Logging {
			maps.Copy(run.Logged, e.Values)
		}
		return nil
	})))
	maps.Copy(run.Logged, result.Figures)
	return run
}

// Action returns what a policy that was trained on a bandit's log does.
func Action(algorithm agent.Algorithm, log *data.Dataset, settings string) float32 {
	run := Train(algorithm, log, settings)
	defer run.Close()
	return must(run.Act([]float32{0}))[0]
}

// Logged returns one value from the end of a run.
func Logged(algorithm agent.Algorithm, log *data.Dataset, settings, name string) float64 {
	run := Train(algorithm, log, settings)
	defer run.Close()
	value, has := run.Logged[name]
	if !has {
		panic(name + " was not logged")
	}
	return value
}
