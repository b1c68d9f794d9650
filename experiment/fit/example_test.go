package fit_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/experiment/fit"
)

// The keys are those of the command line. [fit.Run] then takes the config, in a program whose main calls cli.Main.
func ExampleConfigure() {
	settings, err := agent.ParseSettings("data=tank.csv", "data.rewards=-cost_eur", "effort=quick")
	if err != nil {
		log.Fatal(err)
	}
	c, err := fit.Configure(settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Effort, c.Out)
	// Output: quick runs/tank
}
