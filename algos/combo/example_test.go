package combo_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/combo"
	"github.com/forage-rl/forage/data"
)

// The gap is how far the critics' soft maximum lies above their value of the logged action. The penalty narrows it.
func Example() {
	const settings = `steps=100 log.every=10 samples=2 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1
		model.members=3 model.elites=2 model.hidden=[32,32] model.batch_size=128 model.learning_rate=5e-3 model.max_epochs=1
		rollout.every=100 rollout.count=50 rollout.length=2 rollout.keep=2 actor_learning_rate=3e-3 entropy.temperature=0.02`
	same := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 50), NextObservations: make([]float32, 50),
		ActionSize: 1, Actions: make([]float32, 50),
		Rewards: slices.Repeat([]float32{1}, 50), Terminated: slices.Repeat([]bool{true}, 50),
	}))
	gapWith := func(weight string) float64 {
		c := must(agent.Configure(combo.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+weight)...))))
		c.Dataset = same
		a := must(agent.New(c))
		defer a.Close()
		var gap float64
		must(a.Train(context.Background(), agent.CallbackFunc(func(e *agent.Event) error {
			if value, has := e.Values["train/gap"]; has {
				gap = value
			}
			return nil
		})))
		return gap
	}
	fmt.Println(gapWith("weight=5") < gapWith("weight=0")-0.5)
	// Output:
	// true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
