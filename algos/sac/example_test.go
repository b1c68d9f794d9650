package sac_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/sac"
)

// The temperature rises while the policy has less entropy than its target, and falls while it has more.
func Example() {
	for _, entropy := range []string{"entropy.target=5", "entropy.target=-5"} {
		temperature := toy.Logged(sac.Algorithm, nil, "env=Pendulum-v1 steps=40 learning_starts=10 entropy.temperature=1 "+entropy, "train/temperature")
		fmt.Println(entropy, "rose:", temperature > 1)
	}
	// Output:
	// entropy.target=5 rose: true
	// entropy.target=-5 rose: false
}
