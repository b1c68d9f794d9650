package overcooked_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/overcooked"
)

// Cook 0 fetches an onion and puts it in the pot, which earns that cook a shaped reward. The team scores only by serving.
func Example() {
	options := overcooked.Default("cramped_room")
	options.Shaping = 1
	env, err := options.New()
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	obs := make([]float32, env.Spec().ObservationSize())
	if err := env.Reset(0, obs); err != nil {
		log.Fatal(err)
	}
	var outcome envs.Outcome
	for _, action := range []float32{overcooked.North, overcooked.West, overcooked.Interact, overcooked.East, overcooked.North, overcooked.Interact} {
		if outcome, err = env.Step([]float32{action, overcooked.Stay}, obs); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("the cooks earn", envs.DetailsOf(env).Rewards, "and the team scores", outcome.Reward)
	// Output: the cooks earn [3 0] and the team scores 0
}
