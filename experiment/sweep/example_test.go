package sweep_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/experiment/sweep"
)

func ExampleLoad() {
	dir, err := os.MkdirTemp("", "sweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{
		"plant.csv": "obs,action,reward\n0.1,1.5,0\n0.4,0.5,1\n0.3,-0.5,2\n",
		"paper.yaml": `
tasks: [{data: plant.csv}]
set: {data: {observations: obs, actions: action, rewards: reward}}
algos:
  bc: {}
  iql: {grid: {expectile: [0.7, 0.9]}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			log.Fatal(err)
		}
	}

	plan, err := sweep.Load(context.Background(), filepath.Join(dir, "paper.yaml"), sweep.Options{Out: filepath.Join(dir, "runs")})
	if err != nil {
		log.Fatal(err)
	}
	// plan.Run would train these here, and plan.Submit on Slurm.
	for _, run := range plan.Summary().List {
		fmt.Println(run.Folder, run.Status)
	}
	// Output:
	// plant_bc_seed0 pending
	// plant_iql_expectile=0.7_seed0 pending
	// plant_iql_expectile=0.9_seed0 pending
}
