package fit

import (
	"fmt"
	"maps"
	"math"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/halving"
	"github.com/forage-rl/forage/internal/config"
)

// effort is a budget. It does not grow with the log, so ten times the rows cost far less than ten times as much.
type effort struct {
	level          int
	steps          int64 // of a candidate that goes all the way
	estimatorSteps int64
	fits           int // of each estimator
	width          int // of the learners' hidden layers
	wideFrom       int // an observation of so many numbers doubles that
	schedule       halving.Schedule
}

const quick, standard, thorough = 0, 1, 2

var efforts = map[string]effort{
	"quick":    {quick, 5400, 3000, 4, 64, math.MaxInt, halving.Schedule{Rounds: 2, Factor: 3}},
	"standard": {standard, 14_400, 6000, 5, 64, 24, halving.Schedule{Rounds: 2, Factor: 3}},
	"thorough": {thorough, 108_000, 40_000, 8, 128, 8, halving.Schedule{Rounds: 3, Factor: 2}},
}

func (c *Config) effort() effort {
	e := efforts[c.Effort]
	if c.Steps > 0 {
		e.steps, e.estimatorSteps = c.Steps, min(e.estimatorSteps, c.Steps)
	}
	return e
}

// A recipe is one candidate. A portfolio lists them from cautious to bold, and starts with the clone.
type recipe struct {
	name, about string
	algo        string
	from        int // the least effort that includes it
	settings    config.Values
}

// cloneName is that of the candidate that only imitates the log. It is never stopped early.
const cloneName = "clone"

// plan is what a fit settles before it trains.
type plan struct {
	Discount float64 `json:"discount"` // 0 with no rewards
	History  int     `json:"history"`
}

// recipes makes the settings of learners for one log.
type recipes struct {
	plan
	effort
	d *data.Dataset
}

func (r recipes) hidden(times int) []any {
	width := r.width * times
	if r.d.ObservationSize >= r.wideFrom {
		width *= 2
	}
	return []any{min(width, 256), min(width, 256)}
}

func (e effort) batchSize() int {
	if e.level == thorough {
		return 256
	}
	return 128
}

func (r recipes) clone(more config.Values) config.Values {
	return with(config.Values{"hidden": r.hidden(2 << min(r.level, 1)), "batch_size": r.batchSize(), "learning_rate": 1e-3}, more)
}

// stepsPerHorizon is how many updates it takes to look one more step ahead without the values running away.
const stepsPerHorizon = 120

// learner returns the settings of one that looks so far ahead, as a share of the horizon on which it is judged.
func (r recipes) learner(share float64, more config.Values) config.Values {
	horizon := min(max(2, share/(1-r.Discount)), float64(r.steps)/stepsPerHorizon+2)
	// Values must have spread over a few horizons by the end of the first round.
	targetRate := min(0.05, max(0.005, 3*horizon/float64(r.schedule.Steps(0, r.steps))))
	return with(config.Values{
		"hidden": r.hidden(1), "batch_size": r.batchSize(), "learning_rate": 1e-3, "frame_stack": r.History,
		"discount": rounded(1 - 1/horizon), "target_rate": rounded(targetRate),
	}, more)
}

func (r recipes) portfolio() (all []recipe) {
	switch {
	case r.d.Rewards == nil:
		all = r.clones()
	case r.d.Choices > 0:
		all = append(r.cautious(), r.discrete()...)
	default:
		all = append(r.cautious(), r.continuous()...)
	}
	var chosen []recipe
	for _, one := range all {
		if one.from <= r.level {
			chosen = append(chosen, one)
		}
	}
	return chosen
}

// clones are for a log with no rewards.
func (r recipes) clones() []recipe {
	all := []recipe{
		{cloneName, "imitates the log", "bc", quick, r.clone(nil)},
		{"clone-small", "imitates the log with a small network", "bc", quick, r.clone(config.Values{"hidden": []any{32, 32}})},
		{"clone-smooth", "imitates the log, with weight decay", "bc", quick, r.clone(config.Values{"weight_decay": 0.3})},
		{"clone-dropout", "imitates the log, with dropout", "bc", standard, r.clone(config.Values{"dropout": 0.1})},
	}
	if r.History > 1 {
		about := fmt.Sprintf("imitates the log from the last %d observations", r.History)
		all = append(all, recipe{"clone-history", about, "bc", quick, r.clone(config.Values{"frame_stack": r.History})})
	}
	return all
}

// A learner looks as far ahead as it is judged, or this share of that, which is quicker to learn.
const far, near = 1, 0.4

// iql guards against a failure that is too rare for the estimators to see: a policy that is good wherever the log
// is dense, and runs away from its edge. There IQL's weights can vanish, so they get a floor. A history adds inputs
// that the log hardly varies, so their weights are made to decay.
func (r recipes) iql(share float64, more config.Values) config.Values {
	settings := config.Values{"deterministic": true, "min_weight": 0.3, "max_weight": 20.0}
	if r.History > 1 {
		settings["weight_decay"] = 1.0
	}
	return r.learner(share, with(settings, more))
}

func (r recipes) cautious() []recipe {
	const enoughEpisodes = 30
	all := []recipe{{cloneName, "imitates the log", "bc", quick, r.clone(nil)}}
	if len(r.d.Episodes) >= enoughEpisodes {
		best := r.clone(config.Values{"hidden": r.hidden(1), "best_share": 0.25})
		all = append(all, recipe{"clone-best", "imitates the best episodes", "bc", quick, best})
	}
	const favours = "imitates the log, favouring its better actions"
	return append(all,
		recipe{"iql-mild", favours, "iql", quick,
			r.iql(far, config.Values{"beta": 0.7, "n_step": 3})},
		recipe{"iql-sharp", favours + " strongly", "iql", quick,
			r.iql(near, config.Values{"beta": 5.0})},
		recipe{"iql-far", favours + " strongly, looking further ahead", "iql", standard,
			r.iql(far, config.Values{"beta": 3.0, "expectile": 0.8, "n_step": 3})},
	)
}

const seeks = "seeks the best predicted outcome"

func (r recipes) continuous() []recipe {
	// The model's fit takes about half as many updates as the learner.
	epochs := r.steps / 2 * int64(r.batchSize()) / int64(r.d.Len())
	world := config.Values{
		"model.members": 5, "model.elites": 3, "model.hidden": r.hidden(1),
		"model.learning_rate": 3e-3, "model.batch_size": r.batchSize(), "model.max_epochs": max(1, min(40, epochs)),
		"rollout.every": max(1, r.steps/20), "rollout.count": min(4000, r.steps), "rollout.length": 5,
		"real_share": 0.3, "actor_learning_rate": 1e-3, "entropy.temperature": 0.1, "penalty": 0.3,
	}
	return []recipe{
		{"td3bc-near", seeks + ", close to the logged actions", "td3bc", quick,
			r.learner(far, config.Values{"alpha": 2.5, "n_step": 3})},
		{"td3bc-wide", seeks + ", with more freedom", "td3bc", quick,
			r.learner(near, config.Values{"alpha": 15.0})},
		{"td3bc-far", seeks + ", with more freedom, looking further ahead", "td3bc", standard,
			r.learner(far, config.Values{"alpha": 30.0})},
		{"td3bc-free", seeks + ", hardly held by the logged actions", "td3bc", quick,
			r.learner(near, config.Values{"alpha": 150.0})},
		{"rebrac", seeks + ", with a guard against runaway predictions", "rebrac", thorough,
			r.learner(far, config.Values{"actor_penalty": 0.03, "critic_penalty": 0.01})},
		{"mopo", "practises in a learned simulator, and avoids what that is unsure of", "mopo", quick,
			r.learner(near, world)},
	}
}

func (r recipes) discrete() []recipe {
	return []recipe{
		{"cql-near", seeks + ", and distrusts rare actions", "cql", quick,
			r.learner(far, config.Values{"weight": 1.0, "n_step": 3, "target_every": 1})},
		{"bcq-near", "takes the best of the log's usual actions", "bcq", quick,
			r.learner(far, config.Values{"threshold": 0.3, "n_step": 3, "target_every": 1})},
		{"cql-wide", seeks + ", with little distrust", "cql", quick,
			r.learner(near, config.Values{"weight": 0.05, "target_every": 1})},
		{"bcq-far", "takes the best of all but the rarest actions, looking further ahead", "bcq", standard,
			r.learner(far, config.Values{"threshold": 0.05, "n_step": 3, "target_every": 1})},
		{"bcq-wide", "takes the best of all but the rarest actions", "bcq", quick,
			r.learner(near, config.Values{"threshold": 0.03, "target_every": 1})},
	}
}

func with(values, more config.Values) config.Values {
	all := maps.Clone(values)
	maps.Copy(all, more)
	return all
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
