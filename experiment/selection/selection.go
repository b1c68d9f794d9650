// Package selection ranks policies on a logged dataset, with no simulator.
//
// Fitted Q evaluation (Le, Voloshin and Yue, arXiv:1903.08738) learns the value of following one fixed
// policy from the logged transitions. Its estimate is that value at the first observations of the
// log's episodes: a discounted return in the log's own rewards, with no time limit.
//
// The intervals come from several fits, each with its own first weights and its own bootstrap weights
// on the episodes. They cover that noise, and not the bias that all the fits share where a policy
// takes actions that the log lacks. So each policy is also checked for doing that.
package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/stats"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/progress"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Config holds the settings of the fits. Start from [DefaultConfig].
type Config struct {
	Steps        int64   `key:"steps" help:"updates for each policy" min:"1"`
	Discount     float64 `key:"discount" help:"γ of the returns that are estimated" min:"0" below:"1"`
	Hidden       []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize    int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate float64 `key:"learning_rate" help:"Adam's step size, which decays to zero" above:"0"`
	Fits         int     `key:"fits" help:"independent fits, whose spread gives the interval" min:"2" max:"100"`
	Seed         int64   `key:"seed" help:"decides the first weights and the batches, alike for every policy" min:"0"`
	Device       string  `key:"device" help:"auto, cpu, cuda or cuda:N"`
	Threads      int     `key:"threads" help:"CPU threads (0: the cores at hand, up to 8)" min:"0" max:"1024"`

	// Progress, if set, is shown a progress bar.
	Progress io.Writer
}

// DefaultConfig returns settings that suit small tasks.
func DefaultConfig() Config {
	return Config{Steps: 10_000, Discount: 0.99, Hidden: []int{64, 64}, BatchSize: 256, LearningRate: 3e-3, Fits: 5, Device: string(torch.Auto)}
}

// Candidate is a policy with a name.
type Candidate struct {
	Name   string
	Policy *policy.Policy
}

// Ranked is the verdict on one policy.
type Ranked struct {
	Policy   string  `json:"policy"`
	Estimate float64 `json:"estimate"`
	// Low and High bound a 95% interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// OffData is the share of the log's observations at which the policy acts as the log does nowhere near.
	OffData float64 `json:"off_data"`
	// Warning says why the estimate may be far off, if there is a reason to think so.
	Warning string `json:"warning,omitempty"`
}

// Result is a ranking, best first.
type Result struct {
	Ranking []Ranked `json:"ranking"`
	// Decided says that the first policy's interval lies above all the others, and that it has no warning.
	Decided  bool          `json:"decided"`
	Discount float64       `json:"discount"`
	Data     []data.Source `json:"data"`
	// Problems are what the audit repaired or noticed in the data.
	Problems data.Problems `json:"problems,omitempty"`
}

// Verdict says in a sentence what the ranking shows.
func (r *Result) Verdict() string {
	first, rivals := r.Ranking[0], r.rivals()
	switch {
	case rivals > 0:
		return fmt.Sprintf("Not decided: the interval of %s overlaps %d more.", first.Policy, rivals)
	case !r.Decided:
		return fmt.Sprintf("Not decided: %s leads, but it leaves the data's actions.", first.Policy)
	}
	return fmt.Sprintf("Decided: %s.", first.Policy)
}

func (r *Result) rivals() (n int) {
	for _, other := range r.Ranking[1:] {
		if other.High >= r.Ranking[0].Low {
			n++
		}
	}
	return n
}

// Rank estimates what each policy's deterministic actions would earn on the task that a dataset comes from.
func Rank(ctx context.Context, d *data.Dataset, candidates []Candidate, c Config) (*Result, error) {
	if len(candidates) == 0 {
		return nil, errors.New("there is no policy to rank")
	}
	schema := config.Bind(config.Section{Struct: &c})
	if err := schema.Apply(schema.Values().Settings("selection.Config")); err != nil {
		return nil, err
	}
	if d.Rewards == nil {
		return nil, fmt.Errorf("%s: there are no rewards to estimate returns from; %s", dataName(d), d.RewardAdvice())
	}
	layout, err := sharedLayout(d, candidates)
	if err != nil {
		return nil, err
	}
	if d, err = d.Conform(layout); err != nil {
		return nil, err
	}
	l, err := newLog(d)
	if err != nil {
		return nil, err
	}
	support := newSupport(l)
	var bar *progress.Bar
	if c.Progress != nil {
		bar = progress.New(c.Progress, "select", "updates", 0, c.Steps*int64(len(candidates)))
		defer bar.Close()
	}

	result := &Result{Discount: c.Discount, Data: d.Sources, Problems: d.Problems}
	for i, candidate := range candidates {
		answers, err := l.answers(candidate.Policy)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", candidate.Name, err)
		}
		values, err := c.evaluate(ctx, l, answers, func(step int64) { bar.Set(int64(i)*c.Steps + step) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", candidate.Name, err)
		}
		r := Ranked{Policy: candidate.Name, OffData: support.shareOutside(answers.now)}
		if r.Estimate, r.Low, r.High = interval(values); r.OffData > offDataLimit {
			r.Warning = fmt.Sprintf("it leaves the data's actions at %.0f%% of the observations, so its estimate is an extrapolation", 100*r.OffData)
		}
		result.Ranking = append(result.Ranking, r)
	}
	slices.SortStableFunc(result.Ranking, func(a, b Ranked) int { return cmp.Compare(b.Estimate, a.Estimate) })
	result.Decided = result.rivals() == 0 && result.Ranking[0].Warning == ""
	return result, nil
}

// interval takes the fits' deviation as the estimate's own, as a bootstrap does, with Student's factor for their number.
func interval(values []float64) (mean, low, high float64) {
	mean, std := stats.MeanStd(values)
	n := float64(len(values))
	factor := 1.96 + 2.4/(n-1) + 3/((n-1)*(n-1)) // within 0.01 of the quantile from 5 degrees of freedom on
	if few := []float64{12.706, 4.303, 3.182, 2.776}; len(values)-2 < len(few) {
		factor = few[len(values)-2]
	}
	half := factor * std
	return mean, mean - half, mean + half
}
