package cql_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/cql"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// Choice 1 earned more, but was tried only once. A heavy penalty keeps to the choice that the log is sure of.
func Example() {
	tries := toy.Choices(2, []float32{0, 0, 0, 0, 0, 0, 0, 1}, []float32{0, 0, 0, 0, 0, 0, 0, 1})
	for _, weight := range []string{"weight=0.01", "weight=10"} {
		fmt.Println(weight, "chooses", toy.Action(cql.Algorithm, tries, weight))
	}
	// Output:
	// weight=0.01 chooses 1
	// weight=10 chooses 0
}
