package skills_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/skills"
)

// The policy has two levels: it chooses a skill, and follows that for skill_horizon steps.
func Example() {
	run := toy.Train(skills.Algorithm, toy.Random("Toy/PointMass", 500), "steps=2 skill_size=2 skill_horizon=3 validation.share=0")
	defer run.Close()
	p, err := run.Policy()
	if err != nil {
		log.Fatal(err)
	}
	actor, err := p.NewActor()
	if err != nil {
		log.Fatal(err)
	}
	var skill []float32
	for step := range 7 {
		if _, err := actor.Act(slices.Repeat([]float32{float32(step) / 10}, p.Observation.Size)); err != nil {
			log.Fatal(err)
		}
		if !slices.Equal(skill, actor.Skill()) {
			skill = slices.Clone(actor.Skill())
			fmt.Println("a skill of", len(skill), "numbers at step", step)
		}
	}
	// Output:
	// a skill of 2 numbers at step 0
	// a skill of 2 numbers at step 3
	// a skill of 2 numbers at step 6
}
