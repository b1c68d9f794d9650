package edac_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/edac"
	"github.com/forage-rl/forage/algos/internal/toy"
)

// Left to themselves, critics come to slope the same way. The penalty turns them apart.
func Example() {
	play := toy.Random("Toy/PointMass", 500)
	for _, eta := range []string{"eta=0", "eta=1"} {
		similarity := toy.Logged(edac.Algorithm, play, "steps=60 log.every=10 "+eta, "train/similarity")
		fmt.Println(eta, "slopes agree:", similarity > 0)
	}
	// Output:
	// eta=0 slopes agree: true
	// eta=1 slopes agree: false
}
