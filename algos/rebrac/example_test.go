package rebrac_test

import (
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/rebrac"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// Each logged step earns 1, for ever, and the policy takes their mean action, 0. After a 0 the log went on
// with ±0.5, and the critics' penalty takes that distance off the next value.
func Example() {
	turns, err := data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: make([]float32, 100),
		Actions: slices.Repeat([]float32{0, -0.5, 0, 0.5}, 25), Rewards: slices.Repeat([]float32{1}, 100),
	})
	if err != nil {
		log.Fatal(err)
	}
	// Q(0) = 1 + 0.5 (Q(0) - β₂ 0.5²)
	for _, penalty := range []string{"critic_penalty=0", "critic_penalty=4"} {
		run := toy.Train(rebrac.Algorithm, turns, "learning_rate=0.002 discount=0.5 target_rate=0.2 target_noise=0 actor_penalty=100 "+penalty)
		err := run.Do(func(s *torch.Scope, learner agent.Learner, setup *agent.Setup) {
			b := setup.Sample(1)
			b.Action = s.Zeros(1, 1)
			q, _ := learner.(agent.Valuer).Values(b, setup.Noise)
			fmt.Printf("%s: Q is %.0f\n", penalty, q.Item())
		})
		if err = errors.Join(err, run.Close()); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// critic_penalty=0: Q is 2
	// critic_penalty=4: Q is 1
}
