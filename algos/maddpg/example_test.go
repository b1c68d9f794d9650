package maddpg_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/maddpg"
)

// Each of three agents gets an actor for its own 18 numbers, and a critic that sees the 18 and the 5 choices of all.
func Example() {
	a := must(agent.Make(maddpg.Algorithm, "env=MPE/simple_spread", "hidden=[16]", "device=cpu"))
	defer a.Close()
	for _, w := range must(a.Weights()) {
		if strings.HasSuffix(w.Name, ".0.weight") && !strings.Contains(w.Name, "target") {
			fmt.Println(w.Name, "takes", w.Shape[1])
		}
	}
	// Output:
	// actor.player0.0.weight takes 18
	// actor.player1.0.weight takes 18
	// actor.player2.0.weight takes 18
	// critic.player0.0.weight takes 69
	// critic.player1.0.weight takes 69
	// critic.player2.0.weight takes 69
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
