package td3_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/td3"
)

// The actor is delayed: it changes only in every policy_delay-th update.
func Example() {
	const settings = `env=Pendulum-v1 steps=10 learning_starts=10 policy_delay=3 normalize_observations=false eval.episodes=1
		hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu`
	a := must(agent.Make(td3.Algorithm, strings.Fields(settings)...))
	defer a.Close()
	must(a.Train(context.Background()))
	upright := []float32{1, 0, 0}
	for range 6 {
		before := must(a.Act(upright))[0]
		must(a.TrainFor(context.Background(), 1))
		if must(a.Act(upright))[0] != before {
			fmt.Println("changed in update", a.Updates())
		}
	}
	// Output:
	// changed in update 3
	// changed in update 6
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
