// Package selection compares policies with each other and with the log itself, with no simulator.
//
// An estimate is a discounted return in the log's own rewards, with no time limit, from the first observations of the
// log's episodes or, in a continuing log, from all its rows. The log's own is what it went on to earn. A policy's comes
// from two estimators that fail in different ways:
//
//   - fitted Q evaluation (Le, Voloshin and Yue, arXiv:1903.08738), which learns the value of following the policy;
//   - rollouts of the policy in a world model.
//
// Each is fitted several times, under bootstrap weights on the log. An interval covers that noise and the gap between
// the two, and reaches further down as a policy takes actions that the log lacks.
package selection

import (
	"context"
	"errors"
	"io"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Config holds the settings of the fits. Start from [DefaultConfig].
type Config struct {
	Steps        int64   `key:"steps" help:"updates for each policy, and for the world model" min:"1"`
	Discount     float64 `key:"discount" help:"γ of the returns that are estimated" min:"0" below:"1"`
	Starts       string  `key:"starts" help:"returns count from each episode's first row, or from all rows as suits a continuing log" choices:"auto|first|all"`
	History      int     `key:"history" help:"how many of the latest steps the estimators see (0: as many as help to predict the log)" min:"0" max:"64"`
	Hidden       []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize    int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate float64 `key:"learning_rate" help:"Adam's step size, which decays to zero" above:"0"`
	Fits         int     `key:"fits" help:"independent fits, whose spread gives the interval" min:"2" max:"100"`
	Seed         int64   `key:"seed" help:"decides the first weights and the batches, alike for every policy" min:"0"`
	Device       string  `key:"device" help:"auto, cpu, cuda or cuda:N"`
	Threads      int     `key:"threads" help:"policies to evaluate at once on the CPU (0: the cores at hand)" min:"0" max:"1024"`

	// Progress, if set, is shown a progress bar.
	Progress io.Writer
}

// DefaultConfig returns settings that suit small tasks.
func DefaultConfig() Config {
	return Config{
		Steps: 10_000, Discount: 0.99, Starts: AutoStarts, Hidden: []int{64, 64}, BatchSize: 256, LearningRate: 3e-3, Fits: 5,
		Device: string(torch.Auto),
	}
}

// Candidate is a policy with a name.
type Candidate struct {
	Name   string
	Policy *policy.Policy
	// Group, if set, is shared by the seeds of one setting.
	Group string
}

// Rank estimates what each policy's deterministic actions would earn on the task that a dataset comes from.
func Rank(ctx context.Context, d *data.Dataset, candidates []Candidate, c Config) (*Result, error) {
	if len(candidates) == 0 {
		return nil, errors.New("there is no policy to rank")
	}
	layout, err := sharedLayout(d, candidates)
	if err != nil {
		return nil, err
	}
	if d, err = d.Conform(layout); err != nil {
		return nil, err
	}
	j, err := NewJudge(ctx, d, c)
	if err != nil {
		return nil, err
	}
	r, err := j.Rank(ctx, candidates)
	if err != nil {
		return nil, err
	}
	r.Drift, err = Drift(d)
	r.Decided = r.Decided && r.Drift == ""
	return r, err
}
