package her

import (
	"math/rand/v2"
	"slices"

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
	pool         *replay.Ring
	plannedSeeds []uint64
	planned      []float32
	farthest     float64  // D
	spare        envs.Env // shows how episodes to come will start
}

func (l *learner) makeExplorer() {
	run, n, t := l.run, l.run.NumEnvs, l.run.Task.MaxSteps
	l.exploring, l.imagining, l.rng = run.Generator("exploration"), run.Generator("rollouts"), run.Rand("exploration")
	l.obs, l.actions = make([]float32, n*(t+1)*run.ObsSize), make([]float32, n*t*run.Transform.Actions.Size())
	l.goals, l.lengths = make([]float32, n*l.task.Size), make([]int32, n)
}

func (e *explorer) addState(state map[string]any) {
	state["episode.obs"], state["episode.actions"], state["episode.goals"], state["episode.lengths"] = e.obs, e.actions, e.goals, e.lengths
	state["hgg.seeds"], state["hgg.goals"], state["hgg.farthest"] = &e.plannedSeeds, &e.planned, &e.farthest
	e.pool.AddState(state, "replay.pool.")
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
	action := l.policy.Act(l.normalizer.Apply(obs))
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
		goal := l.task.DesiredIn(row(obs, n, i))
		if l.cfg.UseHGG {
			if v.Starting(i) {
				copy(row(l.goals, n, i), l.goalFor(v, i, goal))
			}
			copy(goal, row(l.goals, n, i))
		}
		copy(row(l.obs, n, i)[int(l.lengths[i])*l.run.ObsSize:], row(obs, n, i))
	}
	if l.run.Init == nil && !l.learning() {
		for i := range actions {
			actions[i] = 2*l.rng.Float32() - 1
		}
		return
	}
	l.scope.With(func(s *torch.Scope) {
		copy(actions, l.explore(s.Floats(obs, n, l.run.ObsSize), l.exploring).Floats())
	})
}

// Observe implements [agent.OnlineLearner].
func (l *learner) Observe(actions []float32, t envs.Transitions) (updates int) {
	n, o, a := len(t.Outcomes), l.run.ObsSize, l.run.Transform.Actions.Size()
	for i, outcome := range t.Outcomes {
		obs, acted, step := row(l.obs, n, i), row(l.actions, n, i), int(l.lengths[i])
		if !outcome.Unstable {
			copy(acted[step*a:], row(actions, n, i))
			copy(obs[(step+1)*o:], row(t.Next, n, i))
			step++
		}
		ended := outcome.Ended() || step == l.run.Task.MaxSteps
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

// store keeps an episode of T actions, and the T + 1 observations around them.
func (l *learner) store(obs, actions []float32) {
	path := slices.Collect(slices.Chunk(obs, l.run.ObsSize))
	steps := len(path) - 1
	if steps == 0 {
		return
	}
	moved := envs.Distance(l.task.AchievedIn(path[0]), l.task.AchievedIn(path[steps])) > leastMove
	for t := range steps {
		step := replay.Transition{Obs: path[t], Action: row(actions, steps, t), NextObs: path[t+1], First: t == 0}
		if l.real.Add(0, step); l.cfg.UseHGG && moved {
			l.pool.Add(0, step)
		}
	}
	l.real.Flush()
	if l.energies = append(l.energies, 0); l.cfg.Energy {
		l.energies[len(l.energies)-1] = float32(energy(l.task, path))
	}
	l.counts.Episodes, l.counts.Steps = l.counts.Episodes+1, l.counts.Steps+int64(steps)
	if l.run.Init == nil && l.run.NormalizeObservations {
		l.scope.With(l.absorb)
	}
}

// energy is how much an episode did to an object whose place is the achieved goal: the sum of each
// step's gain in potential and kinetic energy, up to a limit (Zhao and Tresp, arXiv:1810.01363).
func energy(task *envs.Goals, path [][]float32) (total float64) {
	const gravity, dt, limit = 9.81, 0.04, 0.5
	before := 0.0
	for t, obs := range path[1:] {
		place := task.AchievedIn(obs)
		speed := envs.Distance(place, task.AchievedIn(path[t])) / dt
		now := gravity*float64(place[2]-task.AchievedIn(path[0])[2]) + speed*speed/2
		total, before = total+min(max(now-before, 0), limit), now
	}
	return total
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
	if l.pool.Flush(); l.pool.Episodes() == 0 {
		return nil
	}
	for k, measures := 0, l.farthest == 0; measures && k < 1000; k++ {
		start, err := l.start(envs.EpisodeSeed(0, -1, uint64(k)))
		if err != nil {
			return err
		}
		l.farthest = max(l.farthest, l.task.Distance(start))
	}
	tasks := make([][]float32, len(l.plannedSeeds))
	for k, seed := range l.plannedSeeds {
		if tasks[k], err = l.start(seed); err != nil {
			return err
		}
	}
	for _, goal := range l.cfg.hggGoals(l.task, l.pooled(), tasks, l.farthest*(1-l.cfg.Discount), l.values) {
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
	obs = make([]float32, l.run.ObsSize)
	return obs, l.spare.Reset(seed, obs)
}

func (l *learner) values(rows []float32) (values []float32) {
	l.scope.With(func(s *torch.Scope) {
		obs := l.normalizer.Apply(s.Floats(rows, len(rows)/l.run.ObsSize, l.run.ObsSize))
		values = possible(l.critic.Net.Eval(obs, l.policy.Act(obs)), l.cfg.Discount).Floats()
	})
	return values
}
