package selection_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/policy"
)

// Each step of this log pays its action. So at a discount of 0.5, always taking a is worth 2a.
func ExampleRank() {
	rng, columns := rand.New(rand.NewPCG(1, 1)), data.Columns{ObservationSize: 1, ActionSize: 1}
	for row := range 600 {
		action := 2*rng.Float32() - 1
		columns.Observations, columns.Truncated = append(columns.Observations, rng.Float32()), append(columns.Truncated, row%10 == 9)
		columns.Actions, columns.Rewards = append(columns.Actions, action), append(columns.Rewards, action)
	}
	d, err := data.New(columns)
	if err != nil {
		log.Fatal(err)
	}

	c := selection.DefaultConfig()
	c.Discount, c.Steps, c.Hidden, c.Threads = 0.5, 1000, []int{16}, 1
	candidates := []selection.Candidate{{Name: "pull", Policy: always(-0.5)}, {Name: "push", Policy: always(0.5)}}
	result, err := selection.Rank(context.Background(), d, candidates, c)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range result.Ranking {
		fmt.Printf("%s %.0f\n", r.Policy, r.Estimate)
	}
	fmt.Println(result.Verdict())
	// Output:
	// push 1
	// pull -1
	// Decided: push.
}

// always stands in for policy.Load.
func always(action float32) *policy.Policy {
	return &policy.Policy{
		Observation: policy.ObservationSpace{Size: 1},
		Action:      policy.ActionSpace{Low: []float32{-1}, High: []float32{1}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{0}, Bias: []float32{action}}},
		Head:        policy.Head{Output: policy.Clip},
	}
}
