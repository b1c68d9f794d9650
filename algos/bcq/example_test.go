package bcq_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bcq"
	"github.com/forage-rl/forage/data"
)

// The rarer a choice is in this log, the more it earns. The threshold says how rare a one may be trusted.
func Example() {
	const settings = `steps=300 hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu`
	choices := []float32{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2} // each earns its number
	tries := must(data.New(data.Columns{                        // episodes of one step
		ObservationSize: 1, Observations: make([]float32, len(choices)),
		ActionSize: 1, Choices: 3, Actions: choices,
		Rewards: choices, Terminated: slices.Repeat([]bool{true}, len(choices)),
	}))
	for _, threshold := range []string{"threshold=0", "threshold=0.3", "threshold=0.9"} {
		c := must(agent.Configure(bcq.Algorithm, must(agent.ParseSettings(strings.Fields(settings+" "+threshold)...))))
		c.Dataset = tries
		a := must(agent.New(c))
		defer a.Close()
		must(a.Train(context.Background()))
		fmt.Println(threshold, "chooses", must(a.Act([]float32{0}))[0])
	}
	// Output:
	// threshold=0 chooses 2
	// threshold=0.3 chooses 1
	// threshold=0.9 chooses 0
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
