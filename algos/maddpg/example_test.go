package maddpg_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/maddpg"
)

// Each of three agents gets an actor for its own 18 numbers, and a critic that sees the 18 and the 5 choices of all.
func Example() {
	run := toy.Train(maddpg.Algorithm, nil, "env=MPE/simple_spread steps=0")
	defer run.Close()
	weights, err := run.Weights()
	if err != nil {
		log.Fatal(err)
	}
	for _, w := range weights {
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
