package dynamics_test

import (
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/iql"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// An ensemble learns from a run's log that the reward is twice the action.
func Example() {
	const settings = `steps=1 device=cpu threads=1 action.low=-1 action.high=1`
	var actions, rewards []float32
	for i := range 100 {
		actions, rewards = append(actions, float32(i)/50-1), append(rewards, float32(i)/25-2)
	}
	tries := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 100), NextObservations: make([]float32, 100),
		ActionSize: 1, Actions: actions,
		Rewards: rewards, Terminated: slices.Repeat([]bool{true}, 100),
	}))
	c := must(agent.Configure(iql.Algorithm, must(agent.ParseSettings(strings.Fields(settings)...)))) // any run with that dataset
	c.Dataset = tries
	a := must(agent.New(c))
	defer a.Close()
	err := a.Do(func(s *torch.Scope, _ agent.Learner, setup *agent.Setup) {
		c := dynamics.DefaultModel()
		c.Members, c.Elites, c.Hidden, c.BatchSize, c.LearningRate, c.MaxEpochs = 3, 2, []int{16}, 32, 0.01, 5
		model, err := dynamics.NewEnsemble(s.Lasting(), setup, c, dynamics.Subject{StateSize: 1, Rewards: true})
		for more := true; more && err == nil; {
			more, err = model.Fit()
		}
		if err != nil {
			log.Fatal(err)
		}
		mean := model.Predict(s.Zeros(1, 1), s.Full(0.5, 1, 1)).Mean // [members, 1, the change and the reward]
		fmt.Printf("%.0f\n", mean.Select(2, 1).Floats())
	})
	fmt.Println(err)
	// Output:
	// [1 1 1]
	// <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
