package skimo_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/skimo"
)

// SkiMo needs a run of skills to start from, and TD-MPC does not. Either's policy file says that it lacks the planner.
func Example() {
	_, err := agent.Make(skimo.Algorithm, "env=Maze/medium")
	fmt.Println(err)

	a := must(agent.Make(skimo.Flat, "env=Pendulum-v1", "steps=1000", "hidden=[16]", "latent_size=8", "device=cpu"))
	defer a.Close()
	fmt.Println(must(a.Policy()).WithoutPlanner)
	// Output:
	// skimo builds on a run of `forage train skills`; name it with skills=RUN
	// true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
