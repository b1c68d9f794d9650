package maze_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/maze"
)

// The scripted controller rolls the ball to the goal, and only the last step pays.
func Example() {
	env, err := maze.Medium().New()
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	controller, _ := envs.As[envs.Scripted](env)
	obs, action := make([]float32, 4), make([]float32, 2)
	if err := env.Reset(1, obs); err != nil {
		log.Fatal(err)
	}
	var outcome envs.Outcome
	var before float64
	for !outcome.Ended() {
		before += outcome.Reward
		controller.ScriptedAction(action)
		if outcome, err = env.Step(action, obs); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("on the way", before, "and at the end", outcome.Reward, "with success", outcome.Success)
	// Output: on the way 0 and at the end 100 with success true
}
