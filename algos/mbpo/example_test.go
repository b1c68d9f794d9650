package mbpo_test

import (
	"fmt"

	"github.com/forage-rl/forage/algos/internal/toy"
	"github.com/forage-rl/forage/algos/mbpo"
)

// The model lets each real step pay for several updates.
func Example() {
	run := toy.Train(mbpo.Algorithm, nil, "env=Pendulum-v1 steps=30 learning_starts=20 updates_per_step=5")
	defer run.Close()
	_, fitted := run.Logged["model/holdout_error"]
	fmt.Println(run.Step(), "steps,", run.Updates(), "updates, with a model:", fitted)
	// Output:
	// 30 steps, 50 updates, with a model: true
}
