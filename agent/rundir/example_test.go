package rundir_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/forage-rl/forage/agent/rundir"
)

// count is a run whose only state is a sum.
func count(path string, steps int64) error {
	dir, err := rundir.Open(path, rundir.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	checkpoint, err := dir.Prepare(rundir.Info{Algo: "count", TargetSteps: steps}, nil)
	if err != nil {
		return err
	}
	var step, sum int64
	if checkpoint != nil {
		step = checkpoint.Step
		if err := json.Unmarshal(checkpoint.State, &sum); err != nil {
			return err
		}
	}
	if err := dir.Start(); err != nil {
		return err
	}
	fmt.Println("from step", step)
	for step < steps {
		step++
		sum += step
		if err := dir.Log(step, map[string]float64{"train/sum": float64(sum)}); err != nil {
			return err
		}
	}
	if err := dir.SaveCheckpoint(step, nil, sum); err != nil {
		return err
	}
	return dir.Finish(rundir.Result{Status: rundir.Done, Step: step})
}

func Example() {
	path, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(path) }()
	for _, steps := range []int64{2, 4} {
		if err := count(path, steps); err != nil {
			fmt.Println(err)
		}
	}
	if metrics, err := rundir.ReadMetrics(path); err == nil {
		fmt.Println(metrics.Series("train/sum"))
	}
	// Output:
	// from step 0
	// from step 2
	// [1 2 3 4] [1 3 6 10]
}
