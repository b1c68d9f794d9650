package sacn_test

import (
	"fmt"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/sacn"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/torch"
)

// The critics agree about a logged action, and differ about one far from the log.
func Example() {
	run := toy.Train(sacn.Algorithm, toy.Bandit([]float32{0.2, 0.8}, []float32{0, 1}), "critics=10")
	defer run.Close()
	err := run.Do(func(s *torch.Scope, learner agent.Learner, _ *agent.Setup) {
		q := learner.(*soft.Learner).Critic.Q(s.Zeros(2, 1), s.Floats([]float32{0.8, -1}, 2, 1))
		spread := q.Max(0).Sub(q.Min(0)).Floats()
		fmt.Println(q.Shape(), spread[1] > 10*spread[0])
	})
	fmt.Println(err)
	// Output:
	// [10 2] true
	// <nil>
}
