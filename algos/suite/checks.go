package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func checkSeeds(c Case) error {
	if err := c.agree(0, trial{steps: shortRun}, trial{steps: shortRun}); err != nil {
		return err
	}
	err := c.agree(0, trial{steps: shortRun}, trial{steps: shortRun, settings: []string{"seed=1"}})
	switch {
	case err == nil:
		return errors.New("another seed gives the same weights too")
	case errors.Is(err, errDiffer):
		return nil
	}
	return err
}

func checkObserving(c Case) error {
	return inTempDir(func(dir string) error {
		return c.agree(0, trial{steps: shortRun}, trial{
			steps: shortRun, settings: []string{"eval.every=5", "log.every=1", "checkpoint.every=11"},
			adjust: func(config *agent.Config) { config.Out = dir },
		})
	})
}

// A counter that State leaves out may matter only after a warm-up, or once in many updates.
func checkLongResume(c Case) error {
	const steps, stop = 10 * shortRun, 151
	return inTempDir(func(dir string) error {
		part := func(config *agent.Config) { config.Out, config.ScheduleSteps = dir, steps }
		return c.agree(0, trial{steps: steps}, trial{steps: stop, adjust: part}, trial{steps: steps, adjust: part})
	})
}

// checkLeaks counts at the last log row, since the end of training frees what its loop has piled up.
func checkLeaks(c Case) error {
	var live [2]int
	for i, steps := range []int64{shortRun, 3 * shortRun} {
		count := agent.CallbackFunc(func(e *agent.Event) error {
			if e.Moment != agent.Logging {
				return nil
			}
			return e.Agent.Do(func(s *torch.Scope, _ agent.Learner, _ *agent.Setup) { live[i] = s.Session().Live() })
		})
		if _, err := c.run(trial{steps: steps, during: []agent.Callback{count}}); err != nil {
			return err
		}
	}
	if live[0] != live[1] {
		return fmt.Errorf("%d tensors are alive after %d steps, and %d after %d", live[0], shortRun, live[1], 3*shortRun)
	}
	return nil
}

func checkCapture(c Case) error {
	_, err := c.run(trial{steps: shortRun, adjust: func(config *agent.Config) { config.Torch.Strict = true }})
	return err
}

// savedPolicy returns the agent's policy after a trip through its file.
func savedPolicy(a *agent.Agent) (*policy.Policy, error) {
	p, err := a.Policy()
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		return nil, err
	}
	return policy.Read(&file)
}

func checkPolicy(c Case) error {
	_, err := c.run(trial{steps: shortRun, after: func(a *agent.Agent) error {
		p, err := savedPolicy(a)
		if err != nil {
			return err
		}
		saved, err := p.NewActor()
		if err != nil {
			return err
		}
		var obs, live []float32
		if err := a.Do(func(s *torch.Scope, learner agent.Learner, run *agent.Setup) {
			raw := s.HostGenerator(0).Uniform(-1, 1, 50, run.ObsSize)
			obs = raw.Floats()
			n := run.Transform.Observations
			if own, has := learner.(agent.Normalizing); has {
				n = own.Normalizer()
			}
			if n.Shift != nil {
				raw = raw.Sub(s.Floats(n.Shift)).Div(s.Floats(n.Scale))
			}
			if n.Clip > 0 {
				raw = raw.Clamp(-float64(n.Clip), float64(n.Clip))
			}
			live = learner.Actor().Act(raw).Floats()
		}); err != nil {
			return err
		}
		middle, half := replay.Middle(p.Action)
		for row := range slices.Chunk(obs, p.Observation.Size) {
			saved.Reset()
			action, err := saved.Act(row)
			if err != nil {
				return err
			}
			for i, x := range action {
				if !c.Discrete {
					x = (x - middle[i]) / half[i]
				}
				if math.Abs(float64(x-live[i])) > 1e-4 {
					return fmt.Errorf("at %v the file acts %v, and the learner %v in its own units", row, action, live[:len(action)])
				}
			}
			live = live[len(action):]
		}
		return nil
	}})
	return err
}

func checkInit(c Case) error {
	return inTempDir(func(dir string) error {
		var updates int64 // of the latest run, since they may depend on how long its episodes were
		count := func(a *agent.Agent) error { updates = a.Updates(); return nil }
		source, err := c.run(trial{steps: shortRun, after: count, adjust: func(config *agent.Config) { config.Out = dir }})
		if err != nil {
			return err
		}
		actorOf := func(weights []tensorfile.Tensor) []tensorfile.Tensor {
			return slices.DeleteFunc(slices.Clone(weights), func(t tensorfile.Tensor) bool { return !strings.HasPrefix(t.Name, "actor.") })
		}
		for _, frozen := range []int64{2 * updates, updates, updates / 2} {
			tuned, err := c.run(trial{steps: shortRun, after: count, adjust: func(config *agent.Config) {
				config.Seed, config.Init, config.InitPolicy, config.FreezeActor = 1, dir, nil, frozen
			}})
			if err != nil {
				return err
			}
			if moved := compare(actorOf(source), actorOf(tuned), 0) != nil; moved != (frozen < updates) {
				return fmt.Errorf("with the actor frozen for %d of %d updates, that it moved is %v", frozen, updates, moved)
			}
		}
		return nil
	})
}

func checkRefusal(c Case) error {
	if c.Algorithm.Continuous && c.Algorithm.Discrete {
		return c.skip("it learns both kinds")
	}
	c.Discrete = !c.Discrete
	if _, err := c.run(trial{steps: 1}); err == nil || !strings.Contains(err.Error(), "discrete") {
		return errors.Join(errors.New("it was not refused for its kind of action"), err)
	}
	return nil
}

func checkLearning(c Case) error {
	const needed = 0.8
	_, err := c.run(c.learning(func(a *agent.Agent) error {
		p, err := savedPolicy(a)
		if err != nil {
			return err
		}
		played, err := agent.Evaluate(context.Background(), p, &homing{discrete: c.Discrete, goals: c.Algorithm.Goals}, agent.EvalOptions{Episodes: 200, Seed: 1})
		if err != nil {
			return err
		}
		score, err := homingScore(c.Discrete, played.ReturnMean)
		if err == nil && score < needed {
			err = fmt.Errorf("after %d steps it scores %.2f, where chance is 0, the controller is 1, and %g is needed", a.Step(), score, needed)
		}
		return err
	}))
	return err
}
