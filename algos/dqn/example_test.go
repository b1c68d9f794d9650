package dqn_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/dqn"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// The chance of a random action falls along a line, over a share of the schedule, and then stays.
func Example() {
	for _, steps := range []int{1, 26, 51, 100} {
		settings := fmt.Sprint("env=CartPole-v1 schedule_steps=100 learning_starts=0 epsilon.share=0.5 epsilon.end=0.1 log.every=1 steps=", steps)
		fmt.Printf("after %d steps: %.2f\n", steps-1, toy.Logged(dqn.Algorithm, nil, settings, "train/epsilon"))
	}
	// Output:
	// after 0 steps: 1.00
	// after 25 steps: 0.55
	// after 50 steps: 0.10
	// after 99 steps: 0.10
}
