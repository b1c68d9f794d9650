package rebrac_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/rebrac"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// Each logged step earns 1, for ever, and the policy takes their mean action, 0. After a 0 the log went on
// with ±0.5, and the critics' penalty takes that distance off the next value.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=64 learning_rate=0.002 threads=1 device=cpu action.low=-1 action.high=1
		discount=0.5 target_rate=0.2 target_noise=0 actor_penalty=100`
	turns := must(data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: make([]float32, 100),
		Actions: slices.Repeat([]float32{0, -0.5, 0, 0.5}, 25), Rewards: slices.Repeat([]float32{1}, 100),
	}))
	// Q(0) = 1 + 0.5 (Q(0) - β₂ 0.5²)
	for _, penalty := range []string{"critic_penalty=0", "critic_penalty=4"} {
		c := must(agent.Configure(rebrac.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+penalty)...))))
		c.Dataset = turns
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		err := a.Do(func(s *torch.Scope, learner agent.Learner, setup *agent.Setup) {
			b := setup.Sample(1)
			b.Action = s.Zeros(1, 1)
			q, _ := learner.(agent.Valuer).Values(b, setup.Noise)
			fmt.Printf("%s: Q is %.0f\n", penalty, q.Item())
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// critic_penalty=0: Q is 2
	// critic_penalty=4: Q is 1
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
