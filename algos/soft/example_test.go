package soft_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// The target adds the policy's entropy to the next value, unless the episode has terminated.
func Example() {
	err := torch.Run(func(s *torch.Scope) {
		run := &agent.Setup{ObsSize: 1, Weights: s.HostGenerator(0)} // as a run would give it
		run.Transform.Actions = policy.ActionSpace{Low: []float32{-1}, High: []float32{1}}
		core, err := soft.New(s, run, soft.Config{
			Actor:   actor.Config{Head: actor.Squashed(-5, 2), Rate: 1e-3, Init: network.NearZero(1e-3)},
			Critic:  critic.Config{Members: 2, Rate: 1e-3, Init: network.NearZero(1e-3)},
			Entropy: soft.Entropy{Temperature: 1},
		})
		if err != nil {
			log.Fatal(err)
		}
		// The critics start near 0, and the tanh of N(0, 1) has an entropy of 0.67 nats.
		for _, terminated := range []float64{0, 1} {
			b := replay.Batch{NextObs: s.Zeros(5000, 1), Reward: s.Full(2, 5000), Terminated: s.Full(terminated, 5000)}
			fmt.Printf("%.1f\n", core.Target(b, s.Generator(0), 0.9).Mean().Item())
		}
	})
	fmt.Println(err)
	// Output:
	// 2.6
	// 2.0
	// <nil>
}
