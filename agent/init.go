package agent

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/checkpoint"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// initialPolicy returns the policy that the run began as, or nil. A run that continues takes it from
// its checkpoint, so the file may have moved or gone; but it may not have become another policy.
func (a *Agent) initialPolicy(from *checkpoint.Saved) (*policy.Policy, error) {
	c := &a.config
	if from == nil {
		return a.inputs.loadInit(c)
	}
	began, err := from.Init()
	if err != nil {
		return nil, err
	}
	same := (began != nil) == c.hasInit()
	if now, err := c.readInit(); same && began != nil && err == nil {
		same = hashPolicy(now) == hashPolicy(began)
	}
	if !same && a.dir != nil {
		return nil, fmt.Errorf("%s holds a different run: init was %s and is now %q, which is not the same policy; choose another --out, or add --force to replace it",
			c.Out, config.Format(a.dir.Previous().Settings["init"]), c.Init)
	}
	return began, nil
}

func (c *Config) hasInit() bool { return c.Init != "" || c.InitPolicy != nil }

func (c *Config) readInit() (*policy.Policy, error) {
	if c.InitPolicy != nil {
		return c.InitPolicy, c.InitPolicy.Validate()
	}
	return policy.Load(c.Init)
}

func (in *Inputs) loadInit(c *Config) (*policy.Policy, error) {
	if !c.hasInit() {
		return nil, nil
	}
	p, err := c.readInit()
	if err != nil {
		return nil, fmt.Errorf("init: %w", err)
	}
	if err := checkSameLayout(p.Layout().Unnamed(), in.networks()); err != nil {
		return nil, fmt.Errorf("init: %w", err)
	}
	return p, nil
}

// finishInit checks that the learner did start as the policy, and takes what else fits from its run.
func (a *Agent) finishInit(s *torch.Scope) error {
	c := &a.config
	if err := a.checkActsLikeInit(); err != nil {
		return fmt.Errorf("init: %s cannot start as %s: %w", c.Algorithm.Name, c.Init, err)
	}
	source, reason := a.initNetworks()
	loaded, fresh := []string{"the actor with its normaliser and bounds"}, []string{"the optimisers"}
	if p, err := a.Policy(); err == nil && !p.Action.Discrete() && p.Stochastic() {
		if a.setup.Init.Stochastic() {
			loaded = append(loaded, "its deviation")
		} else {
			fresh = append(fresh, "the deviation")
		}
	}
	networks := a.learner.State().Networks
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		if strings.HasPrefix(name, "actor") {
			continue
		}
		var own []tensorfile.Tensor
		for _, t := range source {
			if t.Name == name || strings.HasPrefix(t.Name, name+".") {
				own = append(own, t)
			}
		}
		if nn.Load(s, nn.Group{name: networks[name]}, own) == nil {
			loaded = append(loaded, name)
		} else {
			fresh = append(fresh, name)
		}
	}
	if len(fresh) > 1 && reason != "" {
		reason = " (" + reason + ")"
	} else {
		reason = ""
	}
	a.say(fmt.Sprintf("From %s: %s. Fresh: %s%s.", c.Init, strings.Join(loaded, ", "), strings.Join(fresh, ", "), reason))
	return nil
}

// initNetworks returns the tensors of the run that init names, or else why there are none to take.
func (a *Agent) initNetworks() ([]tensorfile.Tensor, string) {
	c := &a.config
	info, err := rundir.Read(c.Init)
	if err != nil {
		return nil, ""
	}
	_, hasValues := info.Settings["discount"]
	for _, change := range config.Diff(info.Settings, c.Values()) {
		if hasValues && change.Old != "" && change.Key == "discount" {
			return nil, "its values are on another scale: " + change.String()
		}
	}
	saved, err := checkpoint.Read(c.Init)
	if err != nil {
		return nil, err.Error()
	}
	if reason := otherUnits(saved.Loop.Units, a.setup.Transform); hasValues && reason != "" {
		return nil, reason
	}
	return saved.Networks(), ""
}

// probe returns one of n observations from all over the data or, with none, the task's space.
func (in *Inputs) probe(i, n int) []float32 {
	if d := in.train; d != nil {
		return d.Observations[i*len(d.Terminated)/n*d.ObservationSize:][:d.ObservationSize]
	}
	obs := make([]float32, in.observations.Size)
	in.task.Observation.Sample(rand.New(rand.NewPCG(uint64(i), 0)), obs)
	for j, x := range obs {
		obs[j] = min(max(x, -10), 10) // some bounds only stand in for infinity
	}
	return obs
}

// checkActsLikeInit compares the two policies on some observations.
func (a *Agent) checkActsLikeInit() error {
	ours, err := a.Policy()
	for seat := 0; err == nil && seat < ours.Seats(); seat++ {
		err = a.checkActsAlike(ours.Seat(seat), a.setup.began.Seat(seat))
	}
	return err
}

func (a *Agent) checkActsAlike(ours, init *policy.Policy) error {
	const probes, tolerance = 256, 1e-5
	now, errNow := ours.NewActor()
	before, errBefore := init.NewActor()
	if err := errors.Join(errNow, errBefore); err != nil {
		return err
	}
	_, half := replay.Middle(ours.Action)
	for i := range probes {
		obs := a.inputs.probe(i, probes)
		_, errNow := now.Act(obs)
		_, errBefore := before.Act(obs)
		if err := errors.Join(errNow, errBefore); err != nil {
			return err
		}
		got, want := now.Encoded(), before.Encoded()
		for j := range want {
			limit := tolerance
			if half != nil {
				limit *= float64(half[j])
			}
			if math.Abs(float64(got[j]-want[j])) > limit {
				return fmt.Errorf("where that acts %.4g, it would act %.4g (value %d), as its head is %q and the policy's is %q; fine-tune with the policy's own kind of algorithm",
					want[j], got[j], j, ours.Head.Output, init.Head.Output)
			}
		}
	}
	return nil
}
