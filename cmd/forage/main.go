// Command forage trains, evaluates and compares reinforcement-learning policies.
package main

import (
	"os"

	"github.com/forage-rl/forage/cmd/cli"
)

func main() { os.Exit(cli.Main()) }
