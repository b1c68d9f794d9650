package bc_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/data"
)

// Cloning gives the mean of the logged actions, good and bad alike, unless best_share leaves the bad ones out.
func Example() {
	tries, err := data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: []float32{0, 0}, Actions: []float32{0.2, 0.8},
		Rewards: []float32{0, 1}, Terminated: []bool{true, true},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, share := range []float64{1, 0.5} {
		c := agent.NewConfig(bc.Algorithm)
		c.Learner = &bc.Config{Hidden: []int{16}, BatchSize: 256, LearningRate: 0.01, BestShare: share}
		c.Dataset, c.Steps, c.Device, c.Threads = tries, 200, "cpu", 1
		c.Action.Low, c.Action.High = []float32{-1}, []float32{1}
		a, err := agent.New(c)
		if err == nil {
			_, err = a.Train(context.Background())
		}
		if err != nil {
			log.Fatal(err)
		}
		action, err := a.Act([]float32{0})
		fmt.Printf("%.1f %v\n", action, errors.Join(err, a.Close()))
	}
	// Output:
	// [0.5] <nil>
	// [0.8] <nil>
}
