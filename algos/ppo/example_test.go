package ppo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/ppo"
)

// An update waits for a whole rollout, here of 2 copies and 10 steps. Half of one is kept for the next call.
func Example() {
	a, err := agent.Make(ppo.Algorithm, "env=CartPole-v1", "num_envs=2", "rollout_steps=10", "eval.episodes=1", "threads=1")
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()
	for range 2 {
		_, err := a.TrainFor(context.Background(), 30)
		fmt.Println(a.Step(), a.Updates(), err)
	}
	// Output:
	// 30 1 <nil>
	// 60 3 <nil>
}
