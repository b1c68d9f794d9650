package cli_test

import (
	"fmt"
	"os"

	"github.com/forage-rl/forage/cmd/cli"
)

// A program's main registers what it adds, and then ends with os.Exit(cli.Main()).
func ExampleMain() {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"mine", "data", "check", "testdata/tank.csv"}
	fmt.Println("exit status", cli.Main())
	// Output:
	// No problems found.
	// exit status 0
}
