package skimo_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/skimo"
)

// SkiMo needs a run of skills to start from, and TD-MPC does not. Either's policy file says that it lacks the planner.
func Example() {
	_, err := agent.Make(skimo.Algorithm, "env=Maze/medium")
	fmt.Println(err)

	run := toy.Train(skimo.Flat, nil, "env=Pendulum-v1 env.max_episode_steps=5 steps=0")
	defer run.Close()
	p, err := run.Policy()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.WithoutPlanner)
	// Output:
	// skimo builds on a run of `forage train skills`; name it with skills=RUN
	// true
}
