package dynamics_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/iql"
	"github.com/forage-rl/forage/torch"
)

// An ensemble learns from a run's log that the reward is twice the action.
func Example() {
	var actions, rewards []float32
	for i := range 100 {
		actions, rewards = append(actions, float32(i)/50-1), append(rewards, float32(i)/25-2)
	}
	run := toy.Train(iql.Algorithm, toy.Bandit(actions, rewards), "steps=0") // any run with that log
	defer run.Close()
	err := run.Do(func(s *torch.Scope, _ agent.Learner, setup *agent.Setup) {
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
