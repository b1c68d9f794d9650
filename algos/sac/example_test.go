package sac_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/sac"
)

// The temperature rises while the policy has less entropy than its target, and falls while it has more.
func Example() {
	const settings = `env=Pendulum-v1 steps=40 learning_starts=10 entropy.temperature=1 eval.episodes=1
		hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu`
	for _, entropy := range []string{"entropy.target=5", "entropy.target=-5"} {
		a := must(agent.Make(sac.Algorithm, strings.Fields(settings+" "+entropy)...))
		defer a.Close()
		var temperature float64
		must(a.Train(context.Background(), agent.CallbackFunc(func(e *agent.Event) error {
			if value, has := e.Values["train/temperature"]; has {
				temperature = value
			}
			return nil
		})))
		fmt.Println(entropy, "rose:", temperature > 1)
	}
	// Output:
	// entropy.target=5 rose: true
	// entropy.target=-5 rose: false
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
