package edac_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/edac"
	"github.com/forage-rl/forage/envs/registry"
)

// Left to themselves, critics come to slope the same way. The penalty turns them apart.
func Example() {
	const settings = `steps=60 log.every=10 eval.episodes=1 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu
		critics=4 entropy.temperature=0.02`
	env := must(registry.Make("Toy/PointMass", nil))
	defer env.Close()
	random := must(agent.Record(context.Background(), env, agent.RecordOptions{Steps: 500}))
	for _, eta := range []string{"eta=0", "eta=1"} {
		c := must(agent.Configure(edac.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+eta)...))))
		c.Dataset = random
		a := must(agent.New(c))
		defer a.Close()
		var similarity float64
		must(a.Train(context.Background(), agent.CallbackFunc(func(e *agent.Event) error {
			if value, has := e.Values["train/similarity"]; has {
				similarity = value
			}
			return nil
		})))
		fmt.Println(eta, "slopes agree:", similarity > 0)
	}
	// Output:
	// eta=0 slopes agree: true
	// eta=1 slopes agree: false
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
