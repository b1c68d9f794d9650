package exporter_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/exporter"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func ExampleTorch() {
	p := &policy.Policy{ // or policy.Load("runs/a")
		Observation: policy.ObservationSpace{Size: 2},
		Action:      policy.ActionSpace{Low: []float32{-2}, High: []float32{2}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 2, Out: 1, Weight: []float32{3, 4}}},
		Head:        policy.Head{Output: policy.TanhRescale},
	}
	var exported bytes.Buffer
	if err := exporter.Torch(&exported, p); err != nil {
		log.Fatal(err)
	}

	file, err := tensorfile.Parse(exported.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range file.Tensors {
		fmt.Println(t.Name, t.Float32())
	}
	// Output:
	// state_dict.layers.0.weight [3 4]
	// state_dict.action.low [-2]
	// state_dict.action.high [2]
}
