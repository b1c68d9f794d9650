// Package callback holds the usual callbacks of a run.
//
// Each is a struct to pass to [agent.Agent.Train] by pointer, and has an id for the key "callbacks":
//
//	callbacks:
//	  - id: evaluate
//	    args:
//	      every: 5000
//	      on_best: [{id: stop_on_reward, threshold: 475}]
//
// [Every] and [Evaluate] hold further callbacks, which they trigger. A triggered callback acts at
// once, whatever its own schedule. Steps are always those of --steps, summed over the copies.
package callback

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/internal/progress"
)

func register[T any, P interface {
	*T
	agent.Callback
}](id string) {
	agent.RegisterCallback(id, func() agent.Callback { return P(new(T)) })
}

func init() {
	register[Checkpoint]("checkpoint")
	register[Evaluate]("evaluate")
	register[Every]("every")
	register[All]("all")
	register[Progress]("progress")
	register[StopOnEpisodes]("stop_on_episodes")
	register[StopOnNoImprovement]("stop_on_no_improvement")
	register[StopOnReward]("stop_on_reward")
	register[Success]("success")
}

// trigger passes an event on as the occasion for the children to act.
func trigger(children agent.Callbacks, e agent.Event) error {
	e.Triggered = true
	return children.On(&e)
}

// passEnds lets children hear of the start and the end of training, and of nothing else.
func passEnds(children agent.Callbacks, e *agent.Event) error {
	if e.Moment != agent.Started && e.Moment != agent.Ended {
		return nil
	}
	return children.On(e)
}

// inRun puts a relative path inside the run folder, if there is one.
func inRun(a *agent.Agent, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.Folder(), path)
}

// Every triggers its callbacks whenever Steps have passed since it last did.
type Every struct {
	Steps     int64           `key:"steps" min:"1"`
	Callbacks agent.Callbacks `list:"callbacks"`

	last int64
}

// Validate says what is missing.
func (c *Every) Validate() error {
	if c.Steps < 1 {
		return errors.New("steps must be at least 1")
	}
	return nil
}

func (c *Every) Memory() any                { return &c.last }
func (c *Every) Children() []agent.Callback { return c.Callbacks }

func (c *Every) On(e *agent.Event) error {
	step := e.Agent.Step()
	if e.Moment == agent.Started {
		c.last = min(c.last, step) // the count may have been reset
		return cmp.Or(c.Validate(), passEnds(c.Callbacks, e))
	}
	if e.Moment != agent.Stepped || step-c.last < c.Steps {
		return passEnds(c.Callbacks, e)
	}
	c.last = step
	return trigger(c.Callbacks, *e)
}

// All is a list that stops the run only when all its members ask to at the same event.
type All struct {
	Callbacks agent.Callbacks `list:"callbacks"`
}

func (c *All) Children() []agent.Callback { return c.Callbacks }

func (c *All) On(e *agent.Event) error {
	var stop, failure error
	stops := 0
	for _, member := range c.Callbacks {
		if err := member.On(e); errors.Is(err, agent.ErrStop) {
			stop, stops = err, stops+1
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	if failure != nil || stops < len(c.Callbacks) {
		return failure
	}
	return stop
}

// Checkpoint keeps the whole agent, as [agent.Agent.Save] writes it, in Dir/Prefix_N_steps.safetensors.
// A run folder has checkpoints of its own, of which it keeps only two.
type Checkpoint struct {
	// Every is the steps between files. With 0 it saves only when triggered.
	Every int64 `key:"every" min:"0"`
	// Dir is "agents" if empty. A relative one is inside the run folder, if there is one.
	Dir string `key:"dir"`
	// Prefix is "agent" if empty.
	Prefix string `key:"prefix"`
}

func (c *Checkpoint) On(e *agent.Event) error {
	if !e.Triggered && !e.Every(c.Every) {
		return nil
	}
	path := c.path(e.Agent, e.Agent.Step())
	if err := e.Agent.Claim(path); err != nil {
		return err
	}
	return e.Agent.Save(path)
}

func (c *Checkpoint) path(a *agent.Agent, step int64) string {
	return inRun(a, filepath.Join(cmp.Or(c.Dir, "agents"), fmt.Sprintf("%s_%d_steps.safetensors", cmp.Or(c.Prefix, "agent"), step)))
}

var savedStep = regexp.MustCompile(`_(\d+)_steps\.safetensors$`)

// Check implements [agent.Checking], for the files that already have its names.
func (c *Checkpoint) Check(a *agent.Agent) error {
	if a.Folder() == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Dir(c.path(a, 0))) // It is made with the first file.
	for _, entry := range entries {
		match := savedStep.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		step, _ := strconv.ParseInt(match[1], 10, 64)
		if path := c.path(a, step); filepath.Base(path) == entry.Name() && step >= a.Step() {
			if err := a.Claim(path); err != nil {
				return fmt.Errorf("checkpoint: %w", err)
			}
		}
	}
	return nil
}

// Progress shows a bar with the rate and the time left. The command line has one without it.
type Progress struct {
	// Writer is standard error if nil.
	Writer io.Writer

	bar *progress.Bar
}

func (c *Progress) On(e *agent.Event) error {
	switch e.Moment {
	case agent.Started:
		c.bar = progress.New(cmp.Or[io.Writer](c.Writer, os.Stderr), "training", "steps", e.Agent.Step(), e.Agent.Target())
	case agent.Stepped:
		c.bar.Set(e.Agent.Step())
	case agent.Ended:
		c.bar.Close()
	}
	return nil
}

// Success logs the share of the latest training episodes that succeeded, as "episode/recent_success_rate".
// It logs nothing until an episode has ended in a task that judges success.
type Success struct {
	// Window is the number of episodes, 100 if 0.
	Window int `key:"window" min:"0"`
	// Info names one of the task's own values, such as a count of goals, to average in place of success.
	Info string `key:"info"`

	recent []float64
	column int
}

func (c *Success) Memory() any { return &c.recent }

func (c *Success) On(e *agent.Event) error {
	switch t := e.Transitions; e.Moment {
	case agent.Stepped:
		for i, outcome := range t.Outcomes {
			switch {
			case !outcome.Ended():
			case c.Info != "":
				c.recent = append(c.recent, t.EpisodeInfo[i*len(t.EpisodeInfo)/len(t.Outcomes)+c.column])
			case outcome.Success:
				c.recent = append(c.recent, 1)
			case outcome.HasSuccess:
				c.recent = append(c.recent, 0)
			}
		}
		c.recent = c.recent[max(0, len(c.recent)-cmp.Or(c.Window, 100)):]
	case agent.Logging:
		for _, value := range c.recent {
			e.Values["episode/recent_"+cmp.Or(c.Info, "success_rate")] += value / float64(len(c.recent))
		}
	}
	return nil
}

// Check implements [agent.Checking], and finds the column of Info.
func (c *Success) Check(a *agent.Agent) error {
	var names []string
	for i, key := range a.Task().Info {
		if key.Name == c.Info {
			c.column = i
			return nil
		}
		names = append(names, key.Name)
	}
	if c.Info == "" {
		return nil
	}
	return fmt.Errorf("success: the task reports no %q, only %q", c.Info, names)
}
