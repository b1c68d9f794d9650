package rundir_test

import (
	"fmt"
	"log"
	"os"

	"github.com/forage-rl/forage/agent/rundir"
)

// The results of another program become a run that `forage report` can read.
func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ended := rundir.Result{Status: rundir.Done, Step: 2000, Figures: map[string]float64{"return_mean": -150}}
	curve := &rundir.Metrics{Rows: []rundir.Row{
		{Step: 1000, Values: map[string]float64{"eval/return_mean": -900}},
		{Step: 1500, Values: map[string]float64{"train/loss": 0.5}},
		{Step: 2000, Values: map[string]float64{"eval/return_mean": -150}},
	}}
	errInfo := rundir.Write(dir, rundir.Info{Algo: "pid", Env: "Pendulum-v1", TargetSteps: 2000, Result: ended})
	fmt.Println(errInfo, rundir.WriteMetrics(dir, curve))

	if info, err := rundir.Read(dir); err == nil {
		fmt.Println(info.Algo, info.Status, info.Reached(2000), info.Reached(3000))
	}
	if metrics, err := rundir.ReadMetrics(dir); err == nil {
		fmt.Println(metrics.Series("eval/return_mean"))
	}
	// Output:
	// <nil> <nil>
	// pid done true false
	// [1000 2000] [-900 -150]
}
