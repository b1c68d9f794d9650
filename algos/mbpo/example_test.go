package mbpo_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/mbpo"
)

// The model lets each real step pay for several updates.
func Example() {
	const settings = `env=Pendulum-v1 steps=30 learning_starts=20 updates_per_step=5 eval.episodes=1
		hidden=[16,16] batch_size=64 learning_rate=0.01 threads=1 device=cpu
		model.members=3 model.elites=2 model.hidden=[16] model.batch_size=16 model.max_epochs=1 rollout.count=50 rollout.keep=2`
	a := must(agent.Make(mbpo.Algorithm, strings.Fields(settings)...))
	defer a.Close()
	modelError := must(a.Train(context.Background())).Figures["model/holdout_error"]
	fmt.Println(a.Step(), "steps,", a.Updates(), "updates, with a model:", modelError > 0)
	// Output:
	// 30 steps, 50 updates, with a model: true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
