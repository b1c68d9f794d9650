package optim_test

import (
	"fmt"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Fit y = x². After its first calls, the step is only replayed.
func ExampleAdam() {
	err := torch.RunWith(torch.Options{Device: torch.Auto}, func(s *torch.Scope) {
		net := nn.NewMLP(s, s.HostGenerator(0), nn.MLPConfig{Inputs: 1, Hidden: []int{32, 32}, Outputs: 1})
		adam, g := optim.NewAdam(s, optim.AdamConfig{Rate: 0.003}, net), s.Generator(1)
		fit := s.Step("fit", func(*torch.Scope) {
			x := g.Uniform(-2, 2, 128, 1)
			adam.Minimize(net.Forward(x).Sub(x.Square()).Square().Mean())
		})
		for range 1000 {
			fit.Run()
		}
		fmt.Printf("%.1f\n", net.Eval(s.Floats([]float32{-1, 1.3}, 2, 1)).Floats())
	})
	fmt.Println(err)
	// Output:
	// [1.0 1.7]
	// <nil>
}
