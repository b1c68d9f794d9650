package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/internal/memory"
	"github.com/forage-rl/forage/internal/progress"
	"github.com/forage-rl/forage/torch"
)

// Judge is what is learned of a log once, to evaluate policies on it again and again. Its results do not depend on
// the number of threads, nor on which other policies it is given.
type Judge struct {
	config  Config
	device  torch.Device
	log     *log
	sample  *sample
	frames  int
	support func() *support
	model   *model // nil until it is needed

	views sync.Map // by frames
	bar   *progress.Bar
	done  atomic.Int64
}

// NewJudge finds how much history the log needs. The dataset's layout must have every choice that a policy will make.
func NewJudge(ctx context.Context, d *data.Dataset, c Config) (j *Judge, err error) {
	if err := config.Bind(config.Section{Struct: &c}).Check("selection.Config"); err != nil {
		return nil, err
	}
	j = &Judge{config: c, frames: c.History}
	if j.device, err = torch.Device(c.Device).Resolve(); err != nil {
		return nil, err
	}
	if j.log, err = newLog(d); err != nil {
		return nil, err
	}
	j.sample, j.support = c.newSample(j.log), sync.OnceValue(func() *support { return newSupport(j.log) })
	if j.frames == 0 {
		j.frames, err = j.chooseHistory(ctx)
	}
	return j, err
}

// History returns how many of the latest steps it takes to predict the log.
func (j *Judge) History() int { return j.frames }

func (j *Judge) view(frames int) *view {
	once, _ := j.views.LoadOrStore(frames, sync.OnceValue(func() *view { return j.log.newView(frames) }))
	return once.(func() *view)()
}

// each runs n jobs side by side, each with a session and one thread. A GPU takes them in turn.
func (j *Judge) each(ctx context.Context, n int, job func(s *torch.Scope, i int) error) error {
	var jobs errgroup.Group
	if jobs.SetLimit(cmp.Or(j.config.Threads, cores.Available())); j.device.IsCUDA() {
		jobs.SetLimit(1)
	}
	failures := make([]error, n)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		jobs.Go(func() error {
			failed := torch.RunWith(torch.Options{Device: j.device, Threads: 1}, func(s *torch.Scope) { failures[i] = job(s, i) })
			if failures[i] = cmp.Or(failed, failures[i]); errors.Is(failed, memory.ErrShort) {
				failures[i] = fmt.Errorf("%w; lower batch_size, hidden or fits", failed)
			}
			return nil
		})
	}
	return cmp.Or(jobs.Wait(), context.Cause(ctx), cmp.Or(failures...))
}

// showProgress starts a bar for so many fits, and the world model's if that is still to come.
func (j *Judge) showProgress(fits int) (end func()) {
	if j.model == nil {
		fits++
	}
	if j.config.Progress == nil || fits == 0 {
		return func() {}
	}
	j.done.Store(0)
	j.bar = progress.New(j.config.Progress, "select", "updates", 0, j.config.Steps*int64(fits))
	return func() { j.bar.Close(); j.bar = nil }
}

// Screen returns a quick, pessimistic score for each candidate, from the world model alone. One that cannot act gets NaN.
func (j *Judge) Screen(ctx context.Context, candidates []Candidate) (scores []float64, err error) {
	defer j.showProgress(0)()
	err = j.each(ctx, 2, func(s *torch.Scope, i int) (err error) {
		if i == 0 && j.model == nil {
			j.model, err = j.newModel(ctx, s)
		}
		j.support()
		return err
	})
	if err != nil {
		return nil, err
	}
	scores = make([]float64, len(candidates))
	return scores, j.each(ctx, len(candidates), func(s *torch.Scope, i int) error {
		scores[i] = math.NaN()
		p := candidates[i].Policy.WithHistory()
		if a, err := j.log.answers(p); err == nil {
			if im, err := j.imagine(ctx, s, p); err == nil {
				scores[i] = j.screened(im, j.support().shareOutside(a.now))
			}
		}
		return nil
	})
}

// Rank evaluates the candidates, and the log itself, with both estimators.
func (j *Judge) Rank(ctx context.Context, candidates []Candidate) (*Result, error) {
	defer j.showProgress(1 + len(candidates))()
	var own fitted
	all := make([]evidence, len(candidates))
	const ofTheLog = 2 // jobs, before those of the candidates
	err := j.each(ctx, ofTheLog+len(candidates), func(s *torch.Scope, i int) (err error) {
		switch {
		case i == 0 && j.model == nil:
			j.model, err = j.newModel(ctx, s)
		case i == 1:
			own, err = j.fitQ(ctx, s, j.view(j.frames), j.log.ownAnswers())
		case i >= ofTheLog:
			err = about(candidates[i-ofTheLog], j.fitCandidate(ctx, s, candidates[i-ofTheLog], &all[i-ofTheLog]))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = j.each(ctx, len(candidates), func(s *torch.Scope, i int) (err error) {
		all[i].imagined, err = j.imagine(ctx, s, candidates[i].Policy.WithHistory())
		return about(candidates[i], err)
	})
	if err != nil {
		return nil, err
	}

	base := j.newBaseline(own)
	r := &Result{Log: base.Interval, Discount: j.config.Discount, Starts: j.sample.kind, History: j.frames, Data: j.log.Sources, Problems: j.log.Problems}
	for i, candidate := range candidates {
		r.Ranking = append(r.Ranking, j.weigh(candidate, all[i], base))
	}
	slices.SortStableFunc(r.Ranking, func(a, b Ranked) int { return cmp.Compare(b.Estimate, a.Estimate) })
	r.Groups = poolSeeds(r.Ranking)
	r.Decided = r.rivals() == 0 && r.Ranking[0].Warning == ""
	return r, nil
}

// fitCandidate gives the estimator all that the policy sees, since its value depends on that.
func (j *Judge) fitCandidate(ctx context.Context, s *torch.Scope, c Candidate, e *evidence) error {
	p := c.Policy.WithHistory()
	a, err := j.log.answers(p)
	if err != nil {
		return err
	}
	e.offData = j.support().shareOutside(a.now)
	e.fitted, err = j.fitQ(ctx, s, j.view(max(j.frames, p.History)), a)
	return err
}

func about(c Candidate, err error) error {
	if err != nil {
		err = fmt.Errorf("%s: %w", c.Name, err)
	}
	return err
}
