package agent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/video"
	"github.com/forage-rl/forage/policy"
)

// player plays episodes with an actor for each agent, or else a controller, or else at random.
type player struct {
	env          envs.Env
	spec         envs.Spec
	actors       []*driver
	controller   envs.Scripted
	policy       *policy.Policy
	planner      Planner    // overrules the policy's upper level
	steps        int        // of the episode
	rng, sampler *rand.Rand // the second is nil for deterministic actions
	noise        float64
	discount     float64
	obs, action  []float32
}

// played is an episode so far.
type played struct {
	number, steps     int
	total, discounted float64
	info              []float64
	last              envs.Outcome
	judged            bool // some step said whether the task was achieved
}

func newPlayer(env envs.Env, o RecordOptions, rng *rand.Rand) (_ *player, err error) {
	spec := env.Spec()
	if !(o.Noise >= 0) || math.IsInf(o.Noise, 0) || spec.Action.IsDiscrete() && o.Noise > 1 {
		return nil, fmt.Errorf("cannot add noise of %g to actions in %v", o.Noise, spec.Action)
	}
	p := &player{env: env, spec: spec, policy: o.Policy, rng: rng, noise: o.Noise, obs: make([]float32, spec.ObservationSize()), action: make([]float32, spec.ActionSize())}
	if o.Sample {
		p.sampler = rng
	}
	switch controller, hasController := envs.As[envs.Scripted](env); {
	case o.Policy != nil:
		p.actors, err = lineUp(o.Policy, spec, o.ByOrder)
	case o.Scripted && !hasController:
		err = fmt.Errorf("%s has no scripted controller; record with a policy, or at random", spec.ID)
	case o.Scripted:
		p.controller = controller
		if roaming, roams := envs.As[envs.Roaming](env); roams {
			roaming.StartRoaming()
		}
	}
	return p, err
}

func (p *player) reset(seed uint64, episode int) error {
	for _, actor := range p.actors {
		actor.Reset()
	}
	if p.steps = 0; p.planner != nil {
		p.planner.Reset()
	}
	return p.env.Reset(envs.EpisodeSeed(seed, 0, uint64(episode)), p.obs)
}

// play plays the episode of that number, and shows watch its start and every step.
func (p *player) play(ctx context.Context, seed uint64, number int, watch func(played) error) (played, error) {
	e := played{number: number, info: make([]float64, len(p.spec.Info))}
	if err := p.reset(seed, number); err != nil {
		return e, err
	}
	for weight := 1.0; ; weight *= p.discount {
		details := envs.DetailsOf(p.env)
		err := p.spec.CheckDetails(details)
		if err != nil {
			return e, err
		}
		if e.steps > 0 {
			p.spec.AddInfo(e.info, details.Info)
		}
		if err := watch(e); err != nil || e.last.Ended() {
			return e, err
		}
		if ctx.Err() != nil {
			return e, context.Cause(ctx)
		}
		if err := p.act(details); err != nil {
			return e, err
		}
		if e.last, err = p.env.Step(p.action, p.obs); err != nil {
			return e, err
		}
		e.discounted += weight * e.last.Reward
		e.steps, e.total, e.judged = e.steps+1, e.total+e.last.Reward, e.judged || e.last.HasSuccess
	}
}

// plan consults the planner where a choice is due, and reports whether that settles the action.
func (p *player) plan() (settled bool, err error) {
	actor, skills := p.actors[0], p.policy.Skills
	obs, err := actor.observe(p.obs)
	if err != nil {
		return false, err
	}
	if p.steps++; skills != nil {
		if (p.steps-1)%skills.Steps == 0 {
			actor.Follow(p.planner.Plan(obs))
		}
		return false, nil
	}
	middle, half := replay.Middle(p.policy.Action)
	planned := make([]float32, len(middle))
	for i, x := range p.planner.Plan(obs) {
		planned[i] = middle[i] + half[i]*x
	}
	return true, actor.do.Apply(p.action, planned)
}

func (p *player) act(details envs.Details) (err error) {
	settled := false
	switch {
	case p.planner != nil:
		if settled, err = p.plan(); err != nil {
			return err
		}
	case p.controller != nil:
		p.controller.ScriptedAction(p.action)
	case p.actors == nil:
		p.spec.SampleAction(p.rng, details.Mask, p.action)
	}
	for i, n := 0, p.spec.NumAgents(); i < n; i++ {
		own, allowed := share(p.action, i, n), share(details.Mask, i, n)
		var actor *driver
		if p.actors != nil && !settled {
			actor = p.actors[i]
			if err := actor.act(own, share(p.obs, i, n), allowed, p.sampler); err != nil {
				return err
			}
		}
		p.perturb(own, allowed)
		actor.forbid(p.spec, own, share(details.ScoreMask, i, n))
	}
	return nil
}

// perturb adds noise to one agent's action.
func (p *player) perturb(action []float32, mask []bool) {
	switch space := p.spec.Action; {
	case p.noise == 0:
	case space.IsDiscrete():
		if p.rng.Float64() < p.noise {
			envs.Spec{Action: space}.SampleAction(p.rng, mask, action)
		}
	default:
		for i, low := range space.Low {
			half := float64(space.High[i]/2 - low/2)
			if math.IsInf(half, 0) {
				half = 1
			}
			action[i] = min(max(action[i]+float32(p.noise*half*p.rng.NormFloat64()), low), space.High[i])
		}
	}
}

// film writes a video of the episodes that shoot plays with the watcher that it is given.
func (p *player) film(target string, shoot func(watch func(played) error) error) error {
	camera, ok := envs.As[envs.Rendered](p.env)
	if !ok {
		return fmt.Errorf("%s cannot be filmed: it does not implement envs.Rendered", p.spec.ID)
	}
	rate, err := camera.StartRendering()
	if err != nil {
		return err
	}
	return video.Record(target, rate, func(film *video.Film) error {
		return shoot(func(e played) error {
			if e.last.Ended() {
				return film.Hold(camera.Render, p.caption(e), 0.6)
			}
			return film.Add(camera.Render, p.caption(e))
		})
	})
}

func (p *player) caption(e played) string {
	var text strings.Builder
	fmt.Fprintf(&text, "episode %d  step %-4d return %.1f", e.number+1, e.steps, e.total)
	if e.last.Success {
		text.WriteString("  success")
	}
	for i, key := range p.spec.Info {
		fmt.Fprintf(&text, "\n%s %.4g", key.Name, e.info[i])
	}
	if p.actors != nil && p.policy.Skills != nil {
		fmt.Fprintf(&text, "\nskill %+.1f", p.actors[0].Skill())
	}
	return text.String()
}
