package callback_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/callback"
	"github.com/forage-rl/forage/algos/ppo"
)

// Every 50 steps, one callback keeps the agent. Another ends the run at the first evaluation that is good enough.
func Example() {
	dir, err := os.MkdirTemp("", "agents")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	a, err := agent.Make(ppo.Algorithm, "env=CartPole-v1", "num_envs=1", "rollout_steps=1000", "eval.every=120", "threads=1")
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()
	result, err := a.Train(context.Background(),
		&callback.Every{Steps: 50, Callbacks: agent.Callbacks{&callback.Checkpoint{Dir: dir}}},
		&callback.StopOnReward{Threshold: new(5.0)}, // no pole falls that fast
	)
	files, _ := fs.Glob(os.DirFS(dir), "*")
	fmt.Println(result.Steps, files, err)
	// Output: 120 [agent_100_steps.safetensors agent_50_steps.safetensors] <nil>
}
