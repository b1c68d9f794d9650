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

// Dropout acts in Forward, and not in Eval.
func ExampleSequential() {
	err := torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		net := nn.Sequential{nn.NewLinear(s, g, 3, 32), nn.NewLayerNorm(s, 32), nn.GELU, nn.NewDropout(g, 0.5), nn.NewLinear(s, g, 32, 1)}
		x := g.Normal(1, 3)
		fmt.Println(net.Forward(x).Item() == net.Forward(x).Item(), net.Eval(x).Item() == net.Eval(x).Item())
		fmt.Println(net.State().Names())
	})
	fmt.Println(err)
	// Output:
	// false true
	// [0.bias 0.weight 1.bias 1.weight 4.bias 4.weight]
	// <nil>
}
