package mobile_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/mobile"
	"github.com/forage-rl/forage/envs/registry"
)

// The penalty is on targets, where the model's members differ about the value of the next observation. So it lowers Q.
func Example() {
	const settings = `steps=40 samples=2 validation.share=0.2 eval.episodes=1 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu
		model.members=3 model.elites=2 model.hidden=[32,32] model.batch_size=128 model.learning_rate=5e-3 model.max_epochs=1
		rollout.every=100 rollout.count=50 rollout.length=2 rollout.keep=2 actor_learning_rate=3e-3 entropy.temperature=0.02`
	env := must(registry.Make("Toy/PointMass", nil))
	defer env.Close()
	random := must(agent.Record(context.Background(), env, agent.RecordOptions{Steps: 1000}))
	meanQ := func(penalty string) float64 {
		c := must(agent.Configure(mobile.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+penalty)...))))
		c.Dataset = random
		a := must(agent.New(c))
		defer a.Close()
		return must(a.Train(context.Background())).Figures["validation/q_mean"]
	}
	fmt.Println(meanQ("penalty=100") < meanQ("penalty=0"))
	// Output:
	// true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
