package goal_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs/goal"
)

// A point that crosses its goal and leaves has succeeded, unless only the last step counts.
func Example() {
	for _, when := range []string{"any", "last"} {
		options := goal.DefaultWorld2D()
		options.Success, options.MaxEpisodeSteps = when, 22
		env, err := options.New()
		obs := make([]float32, 4)
		if err != nil || env.Reset(1, obs) != nil {
			log.Fatal(err)
		}
		stride, total := []float32{obs[2] / 20, obs[3] / 20}, 0.0
		for {
			outcome, err := env.Step(stride, obs)
			if total += outcome.Reward; err != nil || outcome.Ended() {
				fmt.Println(when, total, outcome.Success, err)
				break
			}
		}
	}
	// Output:
	// any -21 true <nil>
	// last -21 false <nil>
}
