package report_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/report"
)

func ExampleMake() {
	dir, err := os.MkdirTemp("", "runs")
	check(err)
	defer os.RemoveAll(dir)
	for seed, final := range []float64{-160, -150, -140, -900} {
		recordRun(dir, seed, final) // In place of forage train.
	}

	summary, err := report.Make(dir, report.Options{})
	check(err)
	group := summary.Groups[0]
	fmt.Println(group.Name, summary.Measure, "mean", group.Mean, "IQM", group.IQM)
	fmt.Println(filepath.Base(summary.Files[0]))
	// Output:
	// sac return_mean mean -337.5 IQM -155
	// report.html
}

func recordRun(dir string, seed int, final float64) {
	ended := rundir.Result{Status: rundir.Done, Figures: map[string]float64{"return_mean": final}}
	check(rundir.Write(filepath.Join(dir, fmt.Sprint(seed)), rundir.Info{Algo: "sac", Env: "Pendulum-v1", Seed: uint64(seed), Result: ended}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
