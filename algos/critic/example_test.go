package critic_test

import (
	"fmt"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// The networks learn at once, and their targets only as they are moved.
func Example() {
	err := torch.Run(func(s *torch.Scope) {
		run := &agent.Setup{ObsSize: 1, Weights: s.HostGenerator(0)} // as a run would give it
		run.Transform.Actions = policy.ActionSpace{Low: []float32{-1}, High: []float32{1}}
		q := critic.New(s, run, critic.Config{Hidden: []int{8}, Members: 2, Rate: 0.03})
		obs, action := s.Zeros(1, 1), s.Zeros(1, 1)
		for range 300 {
			q.Regress(obs, action, s.Full(5, 1))
		}
		fmt.Printf("%.1f %t\n", q.Q(obs, action).Floats(), q.MinTarget(obs, action).Item() < 1)
		q.MoveTarget(1)
		fmt.Printf("%.1f\n", q.MinTarget(obs, action).Item())
	})
	fmt.Println(err)
	// Output:
	// [5.0 5.0] true
	// 5.0
	// <nil>
}
