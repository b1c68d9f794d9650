package stats_test

import (
	"fmt"

	"github.com/forage-rl/forage/experiment/stats"
)

func Example() {
	// Normalised scores of four seeds on each of two tasks.
	iql := stats.Scores{{70, 72, 74, 10}, {80, 82, 84, 86}}
	bc := stats.Scores{{50, 52, 54, 56}, {60, 62, 64, 66}}

	iqm := iql.IQM(50_000)
	fmt.Printf("mean %.2f, IQM %.1f [%.1f, %.1f]\n", iql.Mean(), iqm.Value, iqm.Low, iqm.High)
	fmt.Println("P(IQL > BC) =", stats.Improvement(iql, bc, 2_000).Value)
	// Output:
	// mean 69.75, IQM 77.0 [61.0, 79.0]
	// P(IQL > BC) = 0.875
}
