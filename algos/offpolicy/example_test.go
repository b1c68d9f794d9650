package offpolicy_test

import (
	"context"
	"fmt"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/offpolicy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// watcher is both its settings and a learner that only looks at its buffer.
type watcher struct {
	offpolicy.Settings
	run    *agent.Setup
	policy *actor.Actor
}

func (w *watcher) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	w.run = run
	if w.policy, err = actor.New(s, run, actor.Config{Head: actor.Deterministic(), Rate: 1e-3}); err != nil {
		return nil, err
	}
	return w.Play(s, run, w, offpolicy.Noisy(run, w.policy, 0.1))
}

func (w *watcher) Update(number int64) {
	fmt.Println("update", number, "has", w.run.Buffer().Len(), "transitions")
}

func (w *watcher) Actor() agent.Actor { return w.policy }
func (w *watcher) State() agent.State { return agent.State{Networks: nn.Group{"actor": w.policy}} }

// Three copies play. After 12 steps, every 6 more bring 3 updates, which draw from all that was played.
func Example() {
	settings := offpolicy.Settings{BufferSize: 100, LearningStarts: 12, StartHold: 1, TrainEvery: 6, UpdatesPerStep: 0.5}
	a, err := agent.Make(agent.Algorithm{
		Name: "watcher", Continuous: true, Online: true, Replays: true,
		Defaults: func(*agent.Config) agent.LearnerConfig { return &watcher{Settings: settings} },
	}, "env=Pendulum-v1", "num_envs=3", "steps=24", "eval.episodes=1", "threads=1")
	if err == nil {
		defer a.Close()
		_, err = a.Train(context.Background())
	}
	fmt.Println(err)
	// Output:
	// update 0 has 18 transitions
	// update 1 has 18 transitions
	// update 2 has 18 transitions
	// update 3 has 24 transitions
	// update 4 has 24 transitions
	// update 5 has 24 transitions
	// <nil>
}
