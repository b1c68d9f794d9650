package iql_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/iql"
)

// As β grows, the policy moves from the mean of the logged actions to the best of them, and never past it.
func Example() {
	tries := toy.Bandit([]float32{0.2, 0.8}, []float32{0, 1}) // actions, and their rewards
	for _, beta := range []string{"beta=0", "beta=20"} {
		fmt.Printf("%s: %.1f\n", beta, toy.Action(iql.Algorithm, tries, "deterministic=true target_rate=0.1 "+beta))
	}
	// Output:
	// beta=0: 0.5
	// beta=20: 0.8
}
