package manifest_test

import (
	"fmt"
	"log"
	"os"

	"github.com/forage-rl/forage/experiment/manifest"
)

func ExampleList() {
	dir, err := os.MkdirTemp("", "sweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	planned := manifest.Manifest{
		Dir:   dir,
		Tasks: []manifest.Task{{Name: "hopper"}},
		Runs:  []manifest.Run{{Folder: "hopper_bc_seed0", Task: "hopper", Algo: "bc", Group: "bc", Steps: 1000}},
	}
	if err := planned.Write(); err != nil {
		log.Fatal(err)
	}

	m, err := manifest.List(dir)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range m.Runs {
		fmt.Println(run.Task, run.Group, run.Seed, m.State(run).Status)
	}
	// Output: hopper bc 0 pending
}
