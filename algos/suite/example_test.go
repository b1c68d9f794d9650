package suite_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/algos/suite"
)

// A program's own test runs every check on every case. This runs one of them.
func Example() {
	check := suite.Checks()[0]
	for _, c := range suite.Cases(bc.Algorithm) {
		fmt.Printf("%v: %s: %v\n", c, check.Name, check.Run(c))
	}
	// Output:
	// bc: the same seed gives the same weights: <nil>
	// bc (discrete): the same seed gives the same weights: <nil>
}
