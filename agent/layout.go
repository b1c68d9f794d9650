package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

// A run has one layout, for one frame of one agent. Its datasets and its environment are converted to it, so that a
// learner never sees two orders. It is the data's, with the choices that the task declares, or else the task's;
// but networks that exist already, in the run's folder or in init, keep theirs.

// chooseLayout settles the run's layout, and how it sees the task. Either the data or the task may be nil.
func (in *Inputs) chooseLayout(c *Config, d *data.Dataset, task *envs.Spec) (err error) {
	if d == nil {
		in.layout = task.Layout()
	} else if in.layout, err = d.LayoutIn(task); err != nil {
		return err
	}
	if stored := c.storedPolicy(); stored != nil {
		_ = in.adopt(c, stored) // If it does not fit, this is another run, and the comparison with the record says why.
	} else if init, err := c.readInit(); c.hasInit() && err == nil { // An unreadable one is told of when it is loaded.
		if err := in.adopt(c, init); err != nil {
			return fmt.Errorf("init: %s: %w", cmp.Or(c.Init, "Config.InitPolicy"), err)
		}
	}
	in.layout.Owner = "the agent"
	in.observations, in.actions = policy.Observing(in.layout.Observation), policy.Acting(in.layout.Action)
	if frames := c.frames(); frames > 1 {
		in.observations = policy.ObservationSpace{Size: frames * in.observations.Size, Frames: frames}
	}
	if task == nil {
		return nil
	}
	return in.takeTask(c, *task)
}

// storedPolicy returns the latest policy of the run that c continues, or nil.
func (c *Config) storedPolicy() *policy.Policy {
	if !c.continues {
		return nil
	}
	p, _ := policy.Load(c.Out) // A run that has saved none starts afresh.
	return p
}

// adopt changes the layout to a policy's, where the two differ in more than what the policy leaves unsaid.
func (in *Inputs) adopt(c *Config, p *policy.Policy) error {
	theirs := p.Layout()
	if frames := c.frames(); frames > 1 {
		if p.Observation.Size != frames*in.layout.Observation.Size() {
			return fmt.Errorf("the policy observes %d numbers, and not %d frames of %d", p.Observation.Size, frames, in.layout.Observation.Size())
		}
		theirs.Observation = in.layout.Observation
	}
	link, err := c.join(in.layout, theirs)
	if err != nil {
		return err
	}
	if err := link.Action.CheckChoices(); err != nil && !c.hasData() {
		return fmt.Errorf("the policy lacks some of the task's actions: %w", err)
	}
	if unused := link.Observation.Unused(); unused != nil {
		in.Warnings = append(in.Warnings, fmt.Sprintf("the run does not observe %s, as the policy that it starts from does not", strings.Join(unused, ", ")))
	}
	if !link.Observation.Identity() {
		in.layout.Observation = theirs.Observation
	}
	if !link.Action.Identity() {
		in.layout.Action = theirs.Action
	}
	return nil
}

// join lines up two layouts by name, unless data.match says otherwise.
func (c *Config) join(from, to space.Layout) (space.Link, error) {
	link, err := space.Join(from, to)
	// A run of 0.1.0 inherits that setting, which must not keep it from being evaluated correctly.
	inherited := c.implied["data.match"] == c.DataOptions.Match && !c.Algorithm.Online
	if c.DataOptions.InOrder() && (err != nil || !inherited) {
		link, err = space.Join(from.Unnamed(), to)
	}
	if errors.Is(err, space.ErrNames) {
		err = fmt.Errorf("%w; if they are the same things in the same order, set data.match=order", err)
	}
	return link, err
}

// takeTask notes how a task looks in the run's layout, with its frames stacked.
func (in *Inputs) takeTask(c *Config, task envs.Spec) error {
	link, err := c.join(task.Layout(), in.layout)
	if err == nil {
		err = play.CheckActsWithin(link, task)
	}
	if err != nil {
		return err
	}
	seen, err := task.Converted(in.layout, link).Stacked(c.frames())
	in.task, in.masked = &seen, task.Masked || task.MaskedScores
	return err
}

// makeEnv makes the environment that [Inputs.takeTask] describes.
func (in *Inputs) makeEnv(c *Config) (envs.Env, error) {
	env, err := c.seatedEnv()
	if err != nil {
		return nil, err
	}
	link, err := c.join(env.Spec().Layout(), in.layout)
	if err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return envs.StackFrames(envs.Convert(env, in.layout, link), c.frames())
}

// networks describes what the learner's networks take and give.
func (in *Inputs) networks() space.Layout {
	return space.Layout{Owner: "this agent", Observation: in.observations.Fields(), Action: in.layout.Action}
}

// checkSameLayout says why networks that were made for one layout cannot serve another as they are.
func checkSameLayout(theirs, ours space.Layout) error {
	link, err := space.Join(ours, theirs)
	if err == nil && !link.Identity() {
		err = fmt.Errorf("%s has other parts, another order or other choices than %s; start from its policy with init=", theirs.Owner, ours.Owner)
	}
	return err
}
