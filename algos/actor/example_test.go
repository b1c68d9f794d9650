package actor_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// A head says what a last layer's outputs mean.
func Example() {
	err := torch.Run(func(s *torch.Scope) {
		squashed := actor.Squashed(-5, 2) // a mean, and then a log deviation
		pi := actor.NewDistribution(&squashed, s.Floats([]float32{1, 9}, 1, 2), torch.Tensor{})
		fmt.Printf("tanh 1 = %.3f, log deviation %.0f\n", pi.Mode().Item(), pi.Normal().LogStd.Item())

		pi = actor.NewDistribution(&policy.Head{Output: policy.Softmax}, s.Floats([]float32{1, 3, 2}, 1, 3), torch.Tensor{})
		fmt.Println(pi.Mode().Floats(), pi.Masked(s.Floats([]float32{1, 0, 1}, 1, 3)).Mode().Floats())
	})
	fmt.Println(err)
	// Output:
	// tanh 1 = 0.762, log deviation 2
	// [1] [2]
	// <nil>
}
