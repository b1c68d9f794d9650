package policy_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/forage-rl/forage/policy"
)

// A pump that speeds up as the level falls below 50, within 200 to 900 rpm.
func Example() {
	pump := &policy.Policy{
		Observation: policy.ObservationSpace{Size: 1, Columns: []string{"level"}},
		Action:      policy.ActionSpace{Low: []float32{200}, High: []float32{900}},
		Normalizer:  policy.Normalizer{Shift: []float32{50}, Scale: []float32{20}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{-1}}},
		Head:        policy.Head{Output: policy.RescaleClip},
	}
	var file bytes.Buffer
	if err := pump.Write(&file); err != nil {
		log.Fatal(err)
	}

	loaded, err := policy.Read(&file) // or policy.Load("runs/a")
	if err != nil {
		log.Fatal(err)
	}
	actor, err := loaded.NewActor()
	if err != nil {
		log.Fatal(err)
	}
	for _, level := range []float32{50, 40, 0} {
		fmt.Println(actor.Act([]float32{level}))
	}
	// Output:
	// [550] <nil>
	// [725] <nil>
	// [900] <nil>
}
