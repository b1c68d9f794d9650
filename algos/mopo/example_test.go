package mopo_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/mopo"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// A batch has its real rows first. The imagined ones after them pay for the model's uncertainty.
func Example() {
	const settings = `steps=1 real_share=0.25 penalty=100 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1
		model.members=3 model.elites=2 model.hidden=[32,32] model.batch_size=128 model.learning_rate=5e-3 model.max_epochs=1
		rollout.count=50 rollout.length=2 rollout.keep=2 actor_learning_rate=3e-3 entropy.temperature=0.02`
	always := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 50), NextObservations: make([]float32, 50),
		ActionSize: 1, Actions: make([]float32, 50),
		Rewards: slices.Repeat([]float32{1}, 50), Terminated: slices.Repeat([]bool{true}, 50),
	}))
	c := must(agent.Configure(mopo.Algorithm, must(agent.ParseSettings(strings.Fields(settings)...))))
	c.Dataset = always
	a := must(agent.New(c))
	defer a.Close()
	must(a.Train(context.Background()))
	err := a.Do(func(_ *torch.Scope, _ agent.Learner, setup *agent.Setup) {
		rewards := setup.Sample(8).Reward.Floats()
		fmt.Println(rewards[:2], slices.Max(rewards[2:]) < 0)
	})
	fmt.Println(err)
	// Output:
	// [1 1] true
	// <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
