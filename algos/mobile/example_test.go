package mobile_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/mobile"
)

// The penalty is on targets, where the model's members differ about the value of the next observation. So it lowers Q.
func Example() {
	play := toy.Random("Toy/PointMass", 1000)
	meanQ := func(penalty string) float64 {
		return toy.Logged(mobile.Algorithm, play, "steps=40 rollout.every=100 validation.share=0.2 "+penalty, "validation/q_mean")
	}
	fmt.Println(meanQ("penalty=100") < meanQ("penalty=0"))
	// Output:
	// true
}
