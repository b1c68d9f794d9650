package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/ppo"
)

// An agent trains, is asked for more, and acts. A callback may end either call.
func Example() {
	a, err := agent.Make(ppo.Algorithm, "env=CartPole-v1", "num_envs=2", "rollout_steps=16", "eval.episodes=1", "threads=1")
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()
	for range 2 {
		result, err := a.TrainFor(context.Background(), 64, agent.CallbackFunc(func(e *agent.Event) error {
			if e.Every(100) {
				return fmt.Errorf("%w: enough", agent.ErrStop)
			}
			return nil
		}))
		fmt.Printf("from %d to %d %q %v\n", result.ResumedFrom, result.Steps, result.StoppedBy, err)
	}
	actions, err := a.Act([]float32{0, 0, 0.1, 1, 0, 0, -0.1, -1}) // two observations
	fmt.Println(len(actions), err)
	// Output:
	// from 0 to 64 "" <nil>
	// from 64 to 100 "stopped: enough" <nil>
	// 2 <nil>
}
