package awac_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/awac"
	"github.com/forage-rl/forage/data"
)

// A large λ weighs all the logged actions alike. A small one leaves only the action that beats the policy's own.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=256 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1`
	tries := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 2),
		ActionSize: 1, Actions: []float32{0.2, 0.8},
		Rewards: []float32{0, 1}, Terminated: []bool{true, true},
	}))
	for _, lambda := range []string{"lambda=100", "lambda=0.1"} {
		c := must(agent.Configure(awac.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+lambda)...))))
		c.Dataset = tries
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		fmt.Printf("%s: %.1f\n", lambda, must(a.Act([]float32{0}))[0])
	}
	// Output:
	// lambda=100: 0.5
	// lambda=0.1: 0.8
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
