package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/video"
	"github.com/forage-rl/forage/policy"
)

// player plays episodes with an actor for each agent.
type player struct {
	env         envs.Env
	spec        envs.Spec
	actors      []*policy.Actor
	rng         *rand.Rand // nil for deterministic actions
	discount    float64
	obs, action []float32
}

// played is an episode so far.
type played struct {
	number, steps     int
	total, discounted float64
	info              []float64
	last              envs.Outcome
	judged            bool // some step said whether the task was achieved
}

func newPlayer(p *policy.Policy, env envs.Env, rng *rand.Rand) (*player, error) {
	spec := env.Spec()
	actor, err := actorFor(p, spec)
	if err != nil {
		return nil, err
	}
	pl := &player{env: env, spec: spec, rng: rng, obs: make([]float32, spec.ObservationSize()), action: make([]float32, spec.ActionSize())}
	for range spec.NumAgents() {
		pl.actors = append(pl.actors, actor.Clone())
	}
	return pl, nil
}

// play plays the episode of that number, and shows watch its start and every step.
func (p *player) play(ctx context.Context, seed uint64, number int, watch func(played) error) (played, error) {
	e := played{number: number, info: make([]float64, len(p.spec.Info))}
	if err := p.env.Reset(envs.EpisodeSeed(seed, 0, uint64(number)), p.obs); err != nil {
		return e, err
	}
	for _, actor := range p.actors {
		actor.Reset()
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
		if err := p.act(details.Mask); err != nil {
			return e, err
		}
		if e.last, err = p.env.Step(p.action, p.obs); err != nil {
			return e, err
		}
		e.discounted += weight * e.last.Reward
		e.steps, e.total, e.judged = e.steps+1, e.total+e.last.Reward, e.judged || e.last.HasSuccess
	}
}

func (p *player) act(mask []bool) error {
	observed, choices := p.spec.Observation.Size(), len(mask)/len(p.actors)
	for i, actor := range p.actors {
		action, err := actor.SampleMasked(p.obs[i*observed:][:observed], mask[i*choices:][:choices], p.rng)
		if err != nil {
			return err
		}
		copy(p.action[i*len(action):], action)
	}
	return nil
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
	return text.String()
}
