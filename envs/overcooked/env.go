package overcooked

import (
	"cmp"
	"fmt"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/internal/episode"
)

// Prefix starts the id of every Overcooked environment.
const Prefix = "Overcooked/"

// Options are the environment's settings.
//
// The reward of a step, and so an evaluation's return, is the team's sparse score. A cook's own, which
// is what learners and datasets get, is that cook's sparse reward plus Shaping times its shaped one.
type Options struct {
	// Name is a classic layout's.
	Name            string
	Layout          string  `key:"layout" help:"a layout file to play in place of the id's"`
	Dynamics        string  `key:"dynamics" help:"new: a cook starts a pot; old: it starts by itself when full" choices:"new|old"`
	Observation     string  `key:"observation" help:"96 features, or the whole kitchen in 26 channels" choices:"features|lossless"`
	Shaping         float64 `key:"shaping" help:"the weight of shaped rewards in what each cook learns from" min:"0"`
	MaxEpisodeSteps int     `key:"max_episode_steps" help:"the step at which an episode is truncated" min:"1"`
	Hasty           bool    `key:"hasty" help:"scripted cooks also start pots that are not yet full"`
}

// Default returns the published settings for a classic layout.
func Default(name string) Options {
	return Options{Name: name, Dynamics: "new", Observation: "features", MaxEpisodeSteps: 400}
}

// Variant is the [envs.Spec].Variant of some dynamics.
func Variant(dynamics string) string { return "env.dynamics=" + dynamics }

// New makes the environment, which is also [envs.Detailed], [envs.Scripted] and [envs.Rendered].
func (o Options) New() (envs.Env, error) {
	l, err := LoadLayout(cmp.Or(o.Layout, o.Name))
	if err != nil {
		return nil, fmt.Errorf("env.layout: %w", err)
	}
	size := FeatureSize
	if o.Observation == "lossless" {
		size = len(l.terrain) * channels
	}
	return &kitchen{Options: o, game: NewGame(l, o.Dynamics == "old"), clock: episode.NewClock(envs.Spec{
		ID: Prefix + o.Name, Variant: Variant(o.Dynamics), Agents: 2, TeamScore: true, Observation: envs.Unbounded(size), Action: envs.Discrete(Actions),
		MaxSteps: o.MaxEpisodeSteps, Info: []envs.InfoKey{{Name: "sparse", Summed: true}, {Name: "shaped", Summed: true}},
	})}, nil
}

type kitchen struct {
	Options
	clock         episode.Clock
	game          *Game
	steps         int
	rewards, info [2]float64
}

func (k *kitchen) Spec() envs.Spec       { return k.clock.Spec() }
func (k *kitchen) Close() error          { return nil }
func (k *kitchen) Details() envs.Details { return envs.Details{Rewards: k.rewards[:], Info: k.info[:]} }

func (k *kitchen) observe(obs []float32) {
	if k.Observation == "lossless" {
		k.game.lossless(obs, k.MaxEpisodeSteps-k.steps < 40)
	} else {
		k.game.Features(obs)
	}
}

func (k *kitchen) Reset(_ uint64, obs []float32) error {
	if err := k.clock.Start(obs); err != nil {
		return err
	}
	k.game.reset()
	k.steps = 0
	k.observe(obs)
	return nil
}

func (k *kitchen) Step(action, obs []float32) (envs.Outcome, error) {
	if err := k.clock.Check(action, obs); err != nil {
		return envs.Outcome{}, err
	}
	r := k.game.Step([2]int{int(action[0]), int(action[1])})
	k.steps++
	k.observe(obs)
	k.rewards, k.info = r.Weighted(k.Shaping), [2]float64{float64(r.Sparse[0] + r.Sparse[1]), float64(r.Shaped[0] + r.Shaped[1])}
	return k.clock.Tick(k.info[0], false), nil
}

// Weighted returns each cook's sparse reward plus a multiple of its shaped one.
func (r Rewards) Weighted(shaping float64) (rewards [2]float64) {
	for i := range rewards {
		rewards[i] = float64(r.Sparse[i]) + shaping*float64(r.Shaped[i])
	}
	return rewards
}

func (k *kitchen) SaveState() ([]byte, error) {
	return k.clock.Save(append(k.game.values(), float64(k.steps))), nil
}

func (k *kitchen) RestoreState(state []byte) error {
	values := append(k.game.values(), 0)
	if err := k.clock.Restore(state, values); err != nil {
		return err
	}
	last := len(values) - 1
	k.game.setValues(values[:last])
	k.steps = int(values[last])
	return nil
}
