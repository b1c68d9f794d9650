package her

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// A goal is chosen when a step is drawn, so what is stored never changes. Rows are in the environment's units.

// dream takes one step of the exploring policy in a model, from each observation. The next ones keep their goals.
type dream func(obs torch.Tensor) (action, next torch.Tensor)

// achieved is φ(s).
func (l *learner) achieved(obs torch.Tensor) torch.Tensor {
	return obs.Narrow(1, l.task.Achieved, l.task.Size)
}
func (l *learner) desired(obs torch.Tensor) torch.Tensor {
	return obs.Narrow(1, l.task.Desired, l.task.Size)
}

func (l *learner) withoutGoal(obs torch.Tensor) torch.Tensor {
	end := l.task.Desired + l.task.Size
	return torch.Cat(1, obs.Narrow(1, 0, l.task.Desired), obs.Narrow(1, end, l.run.ObsSize-end))
}

func (l *learner) withGoal(obs, goal torch.Tensor) torch.Tensor {
	obs = obs.Clone()
	l.desired(obs).Set(goal)
	return obs
}

// relabel returns the transitions under other goals.
func (l *learner) relabel(b replay.Batch, goal torch.Tensor) replay.Batch {
	b.Obs, b.NextObs = l.withGoal(b.Obs, goal), l.withGoal(b.NextObs, goal)
	return b
}

// reward is 0 for a step that led to its goal, and otherwise -1.
func (l *learner) reward(next torch.Tensor) torch.Tensor {
	distance := l.achieved(next).To(torch.Float64).Sub(l.desired(next)).Norm(1)
	return distance.Above(l.task.Threshold).To(torch.Float32).Neg()
}

// hindsight is HER: some of the real rows take as their goal what their episode went on to achieve.
func (l *learner) hindsight(rows torch.Tensor) replay.Batch {
	var kind replay.Goal
	if l.cfg.HER.Strategy == "final" {
		kind.Discount = 1
	}
	b := l.real.Rows(rows)
	later, _ := l.real.Goals(l.goalDraws, rows, kind)
	relabelled := l.goalDraws.Uniform(0, 1, rows.Len(), 1).Below(l.cfg.HER.Ratio)
	return l.relabel(b, l.achieved(later).Where(relabelled, l.desired(b.Obs)))
}

// foresight is FGI: each real row gets a goal that lies k steps ahead of the observation that it led to. If k is at
// most F, that is where the present policy would get to in the model; otherwise it is HER's. Only the goal is imagined.
func (l *learner) foresight(rows torch.Tensor, imagine dream) replay.Batch {
	b, length := l.real.Rows(rows), l.cfg.FGI.Length
	_, k := l.real.Goals(l.goalDraws, rows, replay.Goal{})
	later, _ := l.real.Goals(l.goalDraws, rows, replay.Goal{})
	imagined := k.Above(float64(length)).Not()

	obs := b.NextObs
	if l.cfg.FGI.Steering != "own" {
		obs = l.withGoal(obs, l.achieved(later))
	}
	obs = obs.Clone()
	for taken := range length {
		under := rows.Scope().Op("nonzero", imagined.Mul(k.Above(float64(taken)))).Reshape(-1)
		if under.Len() == 0 {
			break
		}
		_, next := imagine(obs.Rows(under))
		obs.SetRows(under, next)
	}
	return l.relabel(b, l.achieved(obs.Where(imagined.Unsqueeze(1), later)))
}

// branch is UMPO: it imagines a rollout from each observation, with its goal fixed, and keeps the steps of those that stay finite.
func (l *learner) branch(obs torch.Tensor, imagine dream) {
	var steps []torch.Tensor
	for range l.cfg.UMPO.Length {
		action, next := imagine(obs)
		steps, obs = append(steps, torch.Cat(1, obs, next, action)), next
	}
	rollouts, o := torch.Stack(1, steps[0], steps[1:]...), l.run.ObsSize
	sound := rollouts.Abs().Max(1, 2).Below(math.Inf(1))
	kept := rollouts.Rows(obs.Scope().Op("nonzero", sound).Reshape(-1))
	for row := range slices.Chunk(kept.Floats(), rollouts.Shape()[2]) {
		l.imagined.Add(0, replay.Transition{Obs: row[:o], NextObs: row[o : 2*o], Action: row[2*o:], First: true})
	}
	l.imagined.Flush()
}
