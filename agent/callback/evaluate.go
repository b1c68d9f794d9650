package callback

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/await"
)

// timeToFinish is how long an evaluation may hold up a run that is asked to stop.
const timeToFinish = 10 * time.Second

// Evaluate keeps the policy with the best mean return, and triggers other callbacks after evaluations.
// It changes nothing in training. Reports still score the final policy: the best one's return is
// the highest of several noisy figures, and so flatters it.
type Evaluate struct {
	// Every is the steps between evaluations of its own, which it logs under "Name/". With 0 it follows
	// the run's evaluations (eval.every), or plays when triggered.
	Every int64 `key:"every" min:"0"`
	// Name is "test" if empty.
	Name string `key:"name"`
	// Episodes is 5 if 0. Every evaluation plays the same ones, which Seed decides.
	Episodes int    `key:"episodes" min:"0"`
	Seed     uint64 `key:"seed"`
	// MaxSteps is as in [agent.EvalOptions].
	MaxSteps int `key:"max_steps" min:"0"`
	// Sample draws actions with the policy's own randomness.
	Sample bool `key:"sample"`
	// Env is an id, or NewEnv makes the environment. With neither, it is a copy of the run's.
	Env    string `key:"env"`
	NewEnv func() (envs.Env, error)
	// Best is the policy file: "best.safetensors" if empty, and none if there is no run folder either.
	// A relative path is inside the run folder, if there is one.
	Best string `key:"best"`
	// OnBest are triggered by a strictly better mean. After follow every evaluation, unless those stopped the run.
	OnBest agent.Callbacks `list:"on_best"`
	After  agent.Callbacks `list:"after"`

	best *float64
	env  envs.Env
}

// Validate says whether the environment exists.
func (c *Evaluate) Validate() (err error) {
	if c.Env != "" {
		_, err = registry.Options(c.Env)
	}
	return err
}

// Check implements [agent.Checking].
func (c *Evaluate) Check(a *agent.Agent) error {
	if c.Env == "" && c.NewEnv == nil && a.Task().Action.Size() == 0 {
		return errors.New("evaluate: the run has no environment; give one with --env, or with the callback's env")
	}
	if path := c.bestPath(a); path != "" {
		if err := a.Claim(path); err != nil {
			return fmt.Errorf("evaluate: best: %w", err)
		}
	}
	if c.Env == "" {
		return nil
	}
	p, err := a.Policy()
	if err != nil {
		return err
	}
	env, err := c.makeEnv(a)
	if err == nil {
		err = errors.Join(play.Fits(p, env.Spec()), env.Close())
	}
	if err != nil {
		return fmt.Errorf("evaluate: %w", err)
	}
	return nil
}

func (c *Evaluate) Memory() any                { return &c.best }
func (c *Evaluate) Children() []agent.Callback { return slices.Concat(c.OnBest, c.After) }

func (c *Evaluate) On(e *agent.Event) (err error) {
	switch {
	case e.Moment == agent.Ended && c.env != nil:
		err, c.env = c.env.Close(), nil
	case e.Moment == agent.Evaluated && c.Every == 0:
		return c.judge(*e)
	case e.Triggered || e.Every(c.Every):
		figures, err := c.play(e)
		if err != nil {
			return err
		}
		return c.judge(agent.Event{Moment: agent.Evaluated, Agent: e.Agent, Context: e.Context, Values: figures})
	}
	return errors.Join(err, passEnds(c.Children(), e))
}

func (c *Evaluate) play(e *agent.Event) (_ map[string]float64, err error) {
	p, err := e.Agent.Policy()
	if err != nil {
		return nil, err
	}
	if c.env == nil {
		newEnv := func() (envs.Env, error) { return c.makeEnv(e.Agent) }
		if c.env, err = await.Call(e.Context, newEnv); err != nil {
			return nil, err
		}
	}
	// A run that continued would not come back to this step, so a signal waits a while for the episodes.
	ctx, release := await.Linger(e.Context, timeToFinish)
	defer release()
	options := agent.EvalOptions{Episodes: cmp.Or(c.Episodes, 5), MaxSteps: c.MaxSteps, Seed: c.Seed, Sample: c.Sample}
	played, err := agent.Evaluate(ctx, p, c.env, options)
	if err != nil {
		return nil, err
	}
	row := map[string]float64{}
	for name, value := range played.Figures() {
		row[cmp.Or(c.Name, "test")+"/"+name] = value
	}
	e.Agent.Log(row)
	return played.Figures(), nil
}

func (c *Evaluate) makeEnv(a *agent.Agent) (envs.Env, error) {
	switch {
	case c.NewEnv != nil:
		return c.NewEnv()
	case c.Env != "":
		return registry.Make(c.Env, nil)
	}
	return a.NewEnv()
}

func (c *Evaluate) judge(e agent.Event) error {
	if mean := e.Values["return_mean"]; c.best == nil || mean > *c.best {
		c.best = &mean
		if err := c.saveBest(e.Agent); err != nil {
			return err
		}
		if err := trigger(c.OnBest, e); err != nil {
			return err
		}
	}
	return trigger(c.After, e)
}

// bestPath returns "" if no policy is to be kept.
func (c *Evaluate) bestPath(a *agent.Agent) string {
	if c.Best == "" && a.Folder() == "" {
		return ""
	}
	return inRun(a, cmp.Or(c.Best, rundir.BestFile))
}

func (c *Evaluate) saveBest(a *agent.Agent) error {
	path := c.bestPath(a)
	if path == "" {
		return nil
	}
	if err := a.Claim(path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	p, err := a.Policy()
	if err != nil {
		return err
	}
	return p.Save(path)
}
