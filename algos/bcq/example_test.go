package bcq_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/bcq"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// The rarer a choice is in this log, the more it earns. The threshold says how rare a one may be trusted.
func Example() {
	choices := []float32{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2}
	tries := toy.Choices(3, choices, choices) // each earns its number
	for _, threshold := range []string{"threshold=0", "threshold=0.3", "threshold=0.9"} {
		fmt.Println(threshold, "chooses", toy.Action(bcq.Algorithm, tries, threshold))
	}
	// Output:
	// threshold=0 chooses 2
	// threshold=0.3 chooses 1
	// threshold=0.9 chooses 0
}
