package iql_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/iql"
	"github.com/forage-rl/forage/data"
)

// As β grows, the policy moves from the mean of the logged actions to the best of them, and never past it. Limits on the weights hold it back.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu action.low=-1 action.high=1
		deterministic=true target_rate=0.1`
	tries := must(data.New(data.Columns{ // episodes of one step
		ObservationSize: 1, Observations: make([]float32, 2),
		ActionSize: 1, Actions: []float32{0.2, 0.8},
		Rewards: []float32{0, 1}, Terminated: []bool{true, true},
	}))
	for _, beta := range []string{"beta=0", "beta=20", "beta=20 min_weight=5 max_weight=5"} {
		c := must(agent.Configure(iql.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+beta)...))))
		c.Dataset = tries
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		fmt.Printf("%s: %.1f\n", beta, must(a.Act([]float32{0}))[0])
	}
	// Output:
	// beta=0: 0.5
	// beta=20: 0.8
	// beta=20 min_weight=5 max_weight=5: 0.5
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
