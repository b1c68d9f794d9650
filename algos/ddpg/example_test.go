package ddpg_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/ddpg"
	"github.com/forage-rl/forage/algos/td3"
)

// Beside having one critic, DDPG differs from TD3 in these defaults alone.
func Example() {
	ours, theirs := agent.NewConfig(ddpg.Algorithm).Values(), agent.NewConfig(td3.Algorithm).Values()
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		if !reflect.DeepEqual(ours[key], theirs[key]) {
			fmt.Println(key, "is", ours[key], "and not", theirs[key])
		}
	}
	// Output:
	// policy_delay is 1 and not 2
	// target_noise is 0 and not 0.2
}
