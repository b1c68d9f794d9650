package data_test

import (
	"fmt"
	"log"
	"math"

	"github.com/forage-rl/forage/data"
)

// The first episode ends in a terminal. The second was cut short, so its last row has no successor.
func Example() {
	d, err := data.New(data.Columns{
		ObservationSize: 1,
		ActionSize:      1,
		Observations:    []float32{0, 1, 10, 11, 12},
		Actions:         []float32{1, 1, 0.5, 0.5, 0.5},
		Rewards:         []float32{0, 5, 1, 1, 1},
		Terminated:      []bool{false, true, false, false, false},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range d.Episodes {
		fmt.Println(e.Len(), "steps, return", e.Return)
	}
	fmt.Println(d.Usable())
	// Output:
	// 2 steps, return 5
	// 3 steps, return 3
	// [0 1 2 3] [1 1 3 4]
}

func ExampleDataset_Check() {
	d, err := data.New(data.Columns{
		ObservationSize: 1,
		Choices:         2,
		Observations:    []float32{0, 1, 2},
		Actions:         []float32{0, 1, 0},
		Rewards:         []float32{1, float32(math.NaN()), 1},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range d.Check(nil) {
		fmt.Println(p.Severity, p.Column, p.Rows, p.Remedy)
	}
	// Output: error rewards [1] data.bad_rows=cut
}
