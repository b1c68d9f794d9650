package mpe_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/mpe"
)

func Example() {
	vector, err := envs.NewVector(mpe.DefaultSpread().New, envs.VectorConfig{Copies: 2})
	if err != nil {
		log.Fatal(err)
	}
	step, err := vector.Step([]float32{0, 1, 2, 3, 4, 0}) // a choice for each agent of each copy
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(step.Next)/18, "observations,", len(step.Rewards), "rewards,", len(step.NextStates)/54, "states")
	// Output: 6 observations, 6 rewards, 2 states
}
