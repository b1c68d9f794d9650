package replay_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// A pump's log reaches a learner standardised, with its speeds in [-1, 1]. The last row only
// serves as a successor, since nothing is known to have followed it.
func Example() {
	d, err := data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1,
		Observations: []float32{10, 12, 14}, Actions: []float32{200, 550, 900}, Rewards: []float32{1, 2, 3},
	})
	if err != nil {
		log.Fatal(err)
	}
	units := replay.Transform{
		Observations: policy.Normalizer{Shift: []float32{12}, Scale: []float32{2}},
		Actions:      policy.ActionSpace{Low: []float32{200}, High: []float32{900}},
		RewardScale:  0.5,
	}
	err = torch.Run(func(s *torch.Scope) {
		store, err := replay.New(s, d, units, replay.Request{})
		if err != nil {
			log.Fatal(err)
		}
		all := store.Rows(torch.From(s, []int64{0, 1}))
		fmt.Println(all.Obs.Floats(), all.Action.Floats(), all.Reward.Floats(), all.NextObs.Floats())
		fmt.Println(store.Len(), "transitions; a batch is", store.Sample(s.Generator(1), 256).Obs.Shape())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [-1 0] [-1 0] [0.5 1] [0 1]
	// 2 transitions; a batch is [256 1]
}
