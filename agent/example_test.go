package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/callback"
	"github.com/forage-rl/forage/algos/ppo"
)

func Example() {
	a, err := agent.Make(ppo.Algorithm, "env=CartPole-v1", "eval.every=5000")
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()
	result, err := a.TrainFor(context.Background(), 100_000, &callback.StopOnReward{Threshold: new(200.0)})
	if err != nil {
		log.Fatal(err)
	}
	action, err := a.Act([]float32{0, 0, 0.1, 1}) // the pole is falling to the right
	fmt.Println(result.Figures["return_mean"] >= 200, action, err)
	// Output: true [1] <nil>
}
