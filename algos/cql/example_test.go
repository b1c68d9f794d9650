package cql_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/cql"
	"github.com/forage-rl/forage/data"
)

// Choice 1 earned more, but was tried only once. A heavy penalty keeps to the choice that the log is sure of.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu
		samples=2 actor_learning_rate=3e-3`
	choices := []float32{0, 0, 0, 0, 0, 0, 0, 1} // each earns its number
	tries := must(data.New(data.Columns{         // episodes of one step
		ObservationSize: 1, Observations: make([]float32, len(choices)),
		ActionSize: 1, Choices: 2, Actions: choices,
		Rewards: choices, Terminated: slices.Repeat([]bool{true}, len(choices)),
	}))
	for _, weight := range []string{"weight=0.01", "weight=10"} {
		c := must(agent.Configure(cql.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+weight)...))))
		c.Dataset = tries
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		fmt.Println(weight, "chooses", must(a.Act([]float32{0}))[0])
	}
	// Output:
	// weight=0.01 chooses 1
	// weight=10 chooses 0
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
