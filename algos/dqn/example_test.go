package dqn_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/dqn"
)

// The chance of a random action falls along a line, over a share of the schedule, and then stays.
func Example() {
	const settings = `env=CartPole-v1 steps=100 learning_starts=0 train_every=1 updates_per_step=1 log.every=1 eval.episodes=1
		epsilon.share=0.5 epsilon.end=0.1 hidden=[16] threads=1 device=cpu`
	a := must(agent.Make(dqn.Algorithm, strings.Fields(settings)...))
	defer a.Close()
	var chances []float64
	must(a.Train(context.Background(), agent.CallbackFunc(func(e *agent.Event) error {
		if epsilon, has := e.Values["train/epsilon"]; has && e.Moment == agent.Logging {
			chances = append(chances, epsilon)
		}
		return nil
	})))
	for _, steps := range []int{0, 25, 50, 99} {
		fmt.Printf("after %d steps: %.2f\n", steps, chances[steps])
	}
	// Output:
	// after 0 steps: 1.00
	// after 25 steps: 0.55
	// after 50 steps: 0.10
	// after 99 steps: 0.10
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
