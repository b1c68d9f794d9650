// Command custom is forage with one more environment and one more algorithm, in a module of its own.
//
//	go build && ./custom collect random --env Example/heater --steps 5000 --out heater.hdf5
//	./custom sweep sweep.yaml && ./custom report runs/sweep
package main

import (
	"os"

	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/cmd/cli"
	"github.com/forage-rl/forage/envs/registry"
)

func init() {
	registry.Register(heaterID, func() heaterOptions { return heaterOptions{Leak: 0.1} })
	algos.Register(crr)
}

func main() { os.Exit(cli.Main()) }
