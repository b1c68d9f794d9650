package halving_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/forage-rl/forage/experiment/halving"
)

func ExampleSchedule_Run() {
	betas := []float64{0.1, 0.3, 1, 2, 3, 5, 10, 30, 100}
	schedule := halving.Schedule{Rounds: 3, Factor: 3}

	play := func(_ context.Context, round int, candidates []int) (scores []float64, err error) {
		fmt.Println("train", candidates, "to step", schedule.Steps(round, 90_000))
		for _, i := range candidates {
			scores = append(scores, -math.Abs(betas[i]-3)) // In place of training and judging.
		}
		return scores, nil
	}
	result, err := schedule.Run(context.Background(), len(betas), play)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("beta", betas[result.Winner])
	// Output:
	// train [0 1 2 3 4 5 6 7 8] to step 10000
	// train [2 3 4 5] to step 30000
	// train [3 4] to step 90000
	// beta 3
}
