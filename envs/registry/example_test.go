package registry_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/envs/mujoco"
	"github.com/forage-rl/forage/envs/registry"
)

func Example() {
	spec, err := registry.Spec("Hopper-v5", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Observation, "to", spec.Action, "for", spec.MaxSteps, "steps")

	options, err := registry.Options("Hopper-v5")
	if err != nil {
		log.Fatal(err)
	}
	options.(*mujoco.Hopper).ExcludePosition = false
	spec, err = registry.Spec("Hopper-v5", options)
	fmt.Println(spec.Observation, err)

	_, err = registry.Make("hopper", nil)
	fmt.Println(err)
	// Output:
	// Box(11) to Box(3) in [-1, 1] for 1000 steps
	// Box(12) <nil>
	// unknown environment "hopper"; did you mean "Hopper-v5"?
}
