package her

import (
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/algos/internal/hindsight"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// explorer is the state of play.
type explorer struct {
	exploring, imagining *torch.Generator
	rng                  *rand.Rand

	// Each copy's episode so far, under the goal that it explores toward.
	obs, actions, goals []float32
	lengths             []int32

	// HGG's pool, and its goals for the episodes with these seeds.
	pool         *hindsight.Episodes
	plannedSeeds []uint64
	planned      []float32
	farthest     float64  // D
	spare        envs.Env // shows how episodes to come will start
}

func (l *learner) makeExplorer() {
	run, n, t := l.run, l.run.NumEnvs, l.shape.Horizon
	l.explorer = explorer{
		exploring: run.Generator("exploration"), imagining: run.Generator("rollouts"), rng: run.Rand("exploration"), pool: hindsight.NewEpisodes(l.shape, l.cfg.HGG.Pool),
		obs: make([]float32, n*(t+1)*l.shape.ObsSize), actions: make([]float32, n*t*l.shape.ActionSize), goals: make([]float32, n*l.shape.Size), lengths: make([]int32, n),
	}
}

func (e *explorer) addState(state map[string]any) {
	state["episode.obs"], state["episode.actions"], state["episode.goals"], state["episode.lengths"] = e.obs, e.actions, e.goals, e.lengths
	state["hgg.seeds"], state["hgg.goals"], state["hgg.farthest"] = &e.plannedSeeds, &e.planned, &e.farthest
	e.pool.AddState(state, "replay.pool")
}

func (e *explorer) closeSpare() error {
	if e.spare == nil {
		return nil
	}
	return e.spare.Close()
}

func row(values []float32, rows, index int) []float32 {
	size := len(values) / rows
	return values[index*size:][:size]
}

// explore tosses a coin for each row: a uniform action, or the policy's with noise.
func (l *learner) explore(obs torch.Tensor, g *torch.Generator) torch.Tensor {
	action := l.policy.Act(l.moments.Apply(obs))
	shape := action.Shape()
	noisy := action.AddScaled(l.cfg.Noise, g.Normal(shape...)).Clamp(-1, 1)
	return g.Uniform(-1, 1, shape...).Where(g.Uniform(0, 1, shape[0], 1).Below(l.cfg.RandomShare), noisy)
}

func (l *learner) learning() bool {
	return l.counts.Episodes > 0 && l.counts.Steps >= l.cfg.LearningStarts
}

// Choose implements [agent.OnlineLearner]. A goal changes nothing but rewards, so HGG's is simply put
// in place of the task's.
func (l *learner) Choose(v *envs.Vector, actions []float32) {
	n, obs := v.Len(), slices.Clone(v.Observations())
	for i := range n {
		goal := l.shape.DesiredIn(row(obs, n, i))
		if l.cfg.UseHGG {
			if v.Starting(i) {
				copy(row(l.goals, n, i), l.goalFor(v, i, goal))
			}
			copy(goal, row(l.goals, n, i))
		}
		copy(row(l.obs, n, i)[int(l.lengths[i])*l.shape.ObsSize:], row(obs, n, i))
	}
	if l.run.Init == nil && !l.learning() {
		for i := range actions {
			actions[i] = 2*l.rng.Float32() - 1
		}
		return
	}
	l.scope.With(func(s *torch.Scope) {
		copy(actions, l.explore(s.Floats(obs, n, l.shape.ObsSize), l.exploring).Floats())
	})
}

// Observe implements [agent.OnlineLearner].
func (l *learner) Observe(actions []float32, t envs.Transitions) (updates int) {
	n, o, a := len(t.Outcomes), l.shape.ObsSize, l.shape.ActionSize
	for i, outcome := range t.Outcomes {
		obs, acted, step := row(l.obs, n, i), row(l.actions, n, i), int(l.lengths[i])
		if !outcome.Unstable {
			copy(acted[step*a:], row(actions, n, i))
			copy(obs[(step+1)*o:], row(t.Next, n, i))
			step++
			if l.model != nil {
				l.transitions.Add(replay.Transition{Obs: row(t.Obs, n, i), Action: row(actions, n, i), NextObs: row(t.Next, n, i)})
			}
		}
		ended := outcome.Ended() || step == l.shape.Horizon
		if l.lengths[i] = int32(step); ended {
			l.lengths[i] = 0
			l.store(obs[:(step+1)*o], acted[:step*a])
		}
		if l.learning() && (ended || l.cfg.Round == "step") {
			updates += l.cfg.Updates
		}
	}
	return updates
}

func (l *learner) store(obs, actions []float32) {
	if len(actions) == 0 {
		return
	}
	e := l.real.Add(obs, actions)
	if l.cfg.Energy {
		l.real.Prioritize(e.Energy())
	}
	if l.cfg.UseHGG && envs.Distance(e.Achieved(0), e.Achieved(e.Len())) > 0.01 {
		l.pool.Add(obs, actions)
	}
	l.counts.Episodes, l.counts.Steps = l.counts.Episodes+1, l.counts.Steps+int64(e.Len())
	if l.run.Init == nil && l.run.NormalizeObservations {
		l.absorb()
	}
}

// Restart implements [agent.OnlineLearner].
func (l *learner) Restart() { clear(l.lengths) }

// goalFor returns HGG's goal for the episode that a copy is starting, and plans a new cycle if the
// last has run out. While the pool is empty, that is the task's own.
func (l *learner) goalFor(v *envs.Vector, index int, own []float32) []float32 {
	seed := v.EpisodeSeed(index, 0)
	if !slices.Contains(l.plannedSeeds, seed) {
		if err := l.plan(v, index); err != nil {
			l.run.Warn("HGG cannot see how episodes will start, so this cycle keeps the task's goals: " + err.Error())
		}
	}
	if len(l.planned) == 0 {
		return own
	}
	return row(l.planned, len(l.plannedSeeds), slices.Index(l.plannedSeeds, seed))
}

func (l *learner) plan(v *envs.Vector, first int) (err error) {
	l.plannedSeeds, l.planned = l.plannedSeeds[:0], l.planned[:0]
	for k := range max(l.cfg.Episodes, v.Len()) {
		i, ahead := (first+k)%v.Len(), k/v.Len()
		if !v.Starting(i) {
			ahead++
		}
		l.plannedSeeds = append(l.plannedSeeds, v.EpisodeSeed(i, ahead))
	}
	if l.pool.Len() == 0 {
		return nil
	}
	for k, measures := 0, l.farthest == 0; measures && k < 1000; k++ {
		start, err := l.start(envs.EpisodeSeed(0, -1, uint64(k)))
		if err != nil {
			return err
		}
		l.farthest = max(l.farthest, l.shape.Distance(start))
	}
	tasks := make([][]float32, len(l.plannedSeeds))
	for k, seed := range l.plannedSeeds {
		if tasks[k], err = l.start(seed); err != nil {
			return err
		}
	}
	for _, goal := range hindsight.HGG(l.cfg.HGG).Goals(l.pool, tasks, l.farthest*(1-l.cfg.Discount), l.values) {
		for i := range goal[:min(2, len(goal))] {
			goal[i] += float32(l.cfg.HGG.Jitter * l.rng.NormFloat64())
		}
		l.planned = append(l.planned, goal...)
	}
	return nil
}

// start returns the first observation of the episode with a seed.
func (l *learner) start(seed uint64) (obs []float32, err error) {
	if l.spare == nil {
		if l.spare, err = l.run.NewEnv(); err != nil {
			return nil, err
		}
	}
	obs = make([]float32, l.shape.ObsSize)
	return obs, l.spare.Reset(seed, obs)
}

func (l *learner) values(rows []float32) (values []float32) {
	l.scope.With(func(s *torch.Scope) {
		obs := l.moments.Apply(s.Floats(rows, len(rows)/l.shape.ObsSize, l.shape.ObsSize))
		values = possible(l.critic.Net.Eval(obs, l.policy.Act(obs)), l.cfg.Discount).Floats()
	})
	return values
}
