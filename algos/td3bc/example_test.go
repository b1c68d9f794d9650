package td3bc_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/td3bc"
	"github.com/forage-rl/forage/data"
)

// With α = 0 only the cloning term is left. A small α leans from the log toward what the critic prefers.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=256 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1`
	tries := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 2),
		ActionSize: 1, Actions: []float32{0.2, 0.8},
		Rewards: []float32{0, 1}, Terminated: []bool{true, true},
	}))
	action := func(alpha string) float32 {
		c := must(agent.Configure(td3bc.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+alpha)...))))
		c.Dataset = tries
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		return must(a.Act([]float32{0}))[0]
	}
	cloned, improved := action("alpha=0"), action("alpha=0.3")
	fmt.Printf("cloned: %.1f\n", cloned)
	fmt.Println("improved:", improved > cloned+0.1)
	// Output:
	// cloned: 0.5
	// improved: true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
