package skills_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/skills"
	"github.com/forage-rl/forage/envs/registry"
)

// The policy has two levels: it chooses a skill, and follows that for skill_horizon steps.
func Example() {
	const settings = `steps=2 skill_size=2 skill_horizon=3 latent_size=8 window=2 validation.share=0 eval.episodes=1
		hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu`
	env := must(registry.Make("Toy/PointMass", nil))
	defer env.Close()
	random := must(agent.Record(context.Background(), env, agent.RecordOptions{Steps: 500}))
	c := must(agent.Configure(skills.Algorithm, must(agent.ParseSettings(strings.Fields(settings)...))))
	c.Dataset = random
	a := must(agent.New(c))
	defer a.Close()
	must(a.Train(context.Background()))
	p := must(a.Policy())
	actor := must(p.NewActor())
	var skill []float32
	for step := range 7 {
		must(actor.Act(slices.Repeat([]float32{float32(step) / 10}, p.Observation.Size)))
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

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
