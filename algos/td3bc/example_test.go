package td3bc_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/td3bc"
)

// With α = 0 only the cloning term is left. A small α leans from the log toward what the critic prefers.
func Example() {
	tries := toy.Bandit([]float32{0.2, 0.8}, []float32{0, 1}) // actions, and their rewards
	cloned := toy.Action(td3bc.Algorithm, tries, "batch_size=256 alpha=0")
	improved := toy.Action(td3bc.Algorithm, tries, "batch_size=256 alpha=0.3")
	fmt.Printf("cloned: %.1f\n", cloned)
	fmt.Println("improved:", improved > cloned+0.1)
	// Output:
	// cloned: 0.5
	// improved: true
}
