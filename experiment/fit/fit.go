// Package fit goes from a log to a policy and a verdict, with no simulator and no tuning.
//
// No one setting of one algorithm is safe on every log, so it trains a portfolio from cautious to bold. That is a
// sweep, in rounds of successive halving. Each candidate's policy is the mean of its late checkpoints. Package selection
// screens them after each round, and compares the finalists with the log itself.
//
// The folder is the only record of progress, so a fit that was stopped in any way is finished by running it again.
package fit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/progress"
)

// fit is one under way.
type fit struct {
	*Config
	recipes
	folder    *folder
	portfolio []recipe
	judge     *selection.Judge // nil with no rewards
	cameras   *cameras         // nil with no images
	learnFrom config.Values    // the candidates' keys for the data and the task
	warn      func(string)
}

// Run does a fit, or what is left of it. It writes policy.safetensors and report.html into the config's Out.
func Run(ctx context.Context, c *Config) (*Result, error) {
	own := *c
	own.Progress = cmp.Or(c.Progress, io.Discard)
	f := &fit{Config: &own, learnFrom: c.shared, warn: progress.Warner(own.Progress)}
	d, err := c.readLog()
	if err != nil {
		return nil, err
	}
	for _, warning := range d.Problems.Warnings() {
		f.warn(warning)
	}
	// The sweeps find the same, under the data's absolute paths. That a candidate clones only some episodes is no news.
	say := f.warn
	f.warn = func(message string) {
		told := slices.ContainsFunc(d.Problems, func(p data.Problem) bool { return strings.HasSuffix(message, p.Message) })
		if !told && !strings.Contains(message, data.KeptByReturn) {
			say(message)
		}
	}
	if f.folder, err = c.openFolder(d); err != nil {
		return nil, err
	}
	defer f.folder.close()
	if result := f.folder.finished(); result != nil {
		return result, nil
	}

	if len(d.Cameras) > 0 {
		if d, err = f.encode(ctx, d); err != nil {
			return nil, err
		}
	}
	if err := f.prepare(ctx, d); err != nil {
		return nil, err
	}
	candidates, err := f.search(ctx)
	if err != nil {
		return nil, err
	}
	result, err := f.conclude(ctx, candidates)
	if err != nil {
		return nil, err
	}
	return f.deliver(result)
}

// prepare settles the discount and the history, unless the folder has them, and from those the portfolio.
func (f *fit) prepare(ctx context.Context, d *data.Dataset) (err error) {
	// With no rewards there is no task to predict, so one clone tries a short history.
	const triedHistory = 3
	p := plan{History: cmp.Or(f.History, triedHistory)}
	f.recipes = recipes{effort: f.Config.effort(), d: d}
	if d.Rewards != nil {
		stored := f.folder.Plan
		c := selection.DefaultConfig()
		c.Discount, c.History = cmp.Or(stored.Discount, f.Discount, chooseDiscount(d)), cmp.Or(stored.History, f.History)
		c.Steps, c.Fits, c.BatchSize = f.estimatorSteps, f.fits, f.batchSize()
		c.Seed, c.Device, c.Threads, c.Progress = f.Seed, f.Device, f.Jobs, f.Progress
		if f.judge, err = selection.NewJudge(ctx, d, c); err != nil {
			return err
		}
		p = plan{Discount: c.Discount, History: f.judge.History()}
	}
	f.plan, f.folder.Plan = p, p
	f.portfolio = f.recipes.portfolio()
	return f.folder.save()
}

func (f *fit) say(format string, args ...any) { fmt.Fprintf(f.Progress, format+"\n", args...) }
