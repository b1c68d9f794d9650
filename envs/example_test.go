package envs_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
)

// Play one episode, pushing the cart the way that the pole leans.
func Example() {
	env, err := classic.DefaultCartPole().New()
	if err != nil {
		log.Fatal(err)
	}
	spec := env.Spec()
	obs, action := make([]float32, spec.Observation.Size()), make([]float32, spec.Action.Size())
	if err := env.Reset(42, obs); err != nil {
		log.Fatal(err)
	}

	var last envs.Outcome
	total := 0.0
	for !last.Ended() {
		action[0] = 0
		if obs[2] > 0 {
			action[0] = 1
		}
		if last, err = env.Step(action, obs); err != nil {
			log.Fatal(err)
		}
		total += last.Reward
	}
	fmt.Println("return", total, "fell", last.Terminated, "closed with", env.Close())
	// Output: return 55 fell true closed with <nil>
}

// A vector never stops: a copy whose episode ends starts its next.
func ExampleVector() {
	vector, err := envs.NewVector(classic.DefaultCartPole().New, envs.VectorConfig{Copies: 2, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	actions := []float32{0, 1} // one cart always goes left, the other right
	for range 20 {
		step, err := vector.Step(actions)
		if err != nil {
			log.Fatal(err)
		}
		for i, outcome := range step.Outcomes {
			if outcome.Ended() {
				fmt.Println("copy", i, "fell after", step.Lengths[i], "steps")
			}
		}
	}
	if err := vector.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// copy 0 fell after 10 steps
	// copy 1 fell after 10 steps
	// copy 1 fell after 9 steps
	// copy 0 fell after 10 steps
}
