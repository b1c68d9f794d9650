package nn_test

import (
	"fmt"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Five critics score a batch in one call.
func ExampleMLP() {
	err := torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		critics := nn.NewMLP(s, g, nn.MLPConfig{Inputs: 17 + 6, Hidden: []int{64, 64}, Members: 5})
		observations, actions := g.Normal(256, 17), g.Uniform(-1, 1, 256, 6)
		fmt.Println(critics.Forward(observations, actions).Shape())
		fmt.Println(critics.State().Names())
	})
	fmt.Println(err)
	// Output:
	// [5 256]
	// [0.bias 0.weight 2.bias 2.weight 4.bias 4.weight]
	// <nil>
}
