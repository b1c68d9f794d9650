package mujoco_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs/mujoco"
)

// D4RL's ant files, and the policies trained on them, need the older observation.
func Example() {
	options := mujoco.DefaultAnt()
	options.LegacyObservation = true
	spec, err := options.Spec() // options.New() makes the environment itself
	if err != nil {
		log.Fatal(err)
	}
	score, _ := spec.Reference.Normalize(3000)
	fmt.Printf("%v; a return of 3000 scores %.1f\n", spec.Observation, score)
	// Output: Box(111); a return of 3000 scores 79.1
}
