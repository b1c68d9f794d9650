package mopo_test

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/mopo"
	"github.com/forage-rl/forage/torch"
)

// A batch has its real rows first. The imagined ones after them pay for the model's uncertainty.
func Example() {
	always := toy.Bandit(make([]float32, 50), slices.Repeat([]float32{1}, 50)) // every reward is 1
	run := toy.Train(mopo.Algorithm, always, "steps=1 real_share=0.25 penalty=100")
	defer run.Close()
	err := run.Do(func(_ *torch.Scope, _ agent.Learner, setup *agent.Setup) {
		rewards := setup.Sample(8).Reward.Floats()
		fmt.Println(rewards[:2], slices.Max(rewards[2:]) < 0)
	})
	fmt.Println(err)
	// Output:
	// [1 1] true
	// <nil>
}
