package combo_test

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/algos/combo"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// The gap is how far the critics' soft maximum lies above their value of the logged action. The penalty narrows it.
func Example() {
	same := toy.Bandit(make([]float32, 50), slices.Repeat([]float32{1}, 50)) // one action, which earns 1
	gap := func(weight string) float64 {
		return toy.Logged(combo.Algorithm, same, "steps=100 log.every=10 rollout.every=100 "+weight, "train/gap")
	}
	fmt.Println(gap("weight=5") < gap("weight=0")-0.5)
	// Output:
	// true
}
