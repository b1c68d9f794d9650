package awac_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/awac"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// A large λ weighs all the logged actions alike. A small one leaves only the action that beats the policy's own.
func Example() {
	tries := toy.Bandit([]float32{0.2, 0.8}, []float32{0, 1}) // actions, and their rewards
	for _, lambda := range []string{"lambda=100", "lambda=0.1"} {
		fmt.Printf("%s: %.1f\n", lambda, toy.Action(awac.Algorithm, tries, "batch_size=256 "+lambda))
	}
	// Output:
	// lambda=100: 0.5
	// lambda=0.1: 0.8
}
