package sacn_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/sacn"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// The critics agree about a logged action, and differ about one far from the log.
func Example() {
	const settings = `critics=10 entropy.temperature=0.02 steps=300 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1`
	tries := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 2),
		ActionSize: 1, Actions: []float32{0.2, 0.8},
		Rewards: []float32{0, 1}, Terminated: []bool{true, true},
	}))
	c := must(agent.Configure(sacn.Algorithm, must(agent.ParseSettings(strings.Fields(settings)...))))
	c.Dataset = tries
	a := must(agent.New(c))
	defer a.Close()
	must(a.Train(context.Background()))
	err := a.Do(func(s *torch.Scope, learner agent.Learner, _ *agent.Setup) {
		q := learner.(*soft.Learner).Critic.Q(s.Zeros(2, 1), s.Floats([]float32{0.8, -1}, 2, 1))
		spread := q.Max(0).Sub(q.Min(0)).Floats()
		fmt.Println(q.Shape(), spread[1] > 10*spread[0])
	})
	fmt.Println(err)
	// Output:
	// [10 2] true
	// <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
