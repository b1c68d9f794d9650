package td3_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/td3"
)

// The actor is delayed: it changes only in every policy_delay-th update.
func Example() {
	run := toy.Train(td3.Algorithm, nil, "env=Pendulum-v1 steps=10 learning_starts=10 policy_delay=3")
	defer run.Close()
	upright := []float32{1, 0, 0}
	for range 6 {
		before, errBefore := run.Act(upright)
		_, errTrain := run.TrainFor(context.Background(), 1)
		after, errAfter := run.Act(upright)
		if err := errors.Join(errBefore, errTrain, errAfter); err != nil {
			log.Fatal(err)
		}
		if before[0] != after[0] {
			fmt.Println("changed in update", run.Updates())
		}
	}
	// Output:
	// changed in update 3
	// changed in update 6
}
