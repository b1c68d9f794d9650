package her_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/her"
)

// A run is counted in epochs, cycles and episodes, from which its steps follow. MapGo is the same learner with two switches on.
func Example() {
	settings, err := agent.ParseSettings("env=Goal/World2D", "epochs=2", "cycles=3", "episodes=4") // of 100 steps
	if err != nil {
		log.Fatal(err)
	}
	for _, algorithm := range []agent.Algorithm{her.Algorithm, her.MapGo} {
		c, err := agent.Configure(algorithm, settings)
		if err != nil {
			log.Fatal(err)
		}
		own := c.Learner.(*her.Config)
		fmt.Printf("%s: %d steps, a test every %d, FGI %t, UMPO %t\n", algorithm.Name, c.Steps, c.Eval.Every, own.UseFGI, own.UseUMPO)
	}
	// Output:
	// her: 2400 steps, a test every 400, FGI false, UMPO false
	// mapgo: 2400 steps, a test every 400, FGI true, UMPO true
}
