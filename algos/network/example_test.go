package network_test

import (
	"fmt"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// The run's keys decide the hidden layers, and a policy file gets the same.
func Example() {
	err := torch.Run(func(s *torch.Scope) {
		run := &agent.Setup{Weights: s.HostGenerator(0)} // as a run would give it
		run.Network = agent.Network{Activation: nn.GELU, LayerNorm: true, Residual: true}
		mlp := network.NewMLP(s, run, 3, []int{8, 8}, 1)
		for _, layer := range network.FromMLP(mlp).Layers() {
			fmt.Println(layer.Kind, len(layer.Layers))
		}
	})
	fmt.Println(err)
	// Output:
	// linear 0
	// gelu 0
	// layer_norm 0
	// residual 3
	// linear 0
	// <nil>
}
