package hierarchy

import "github.com/forage-rl/forage/data/replay"

// Joiner joins high records into whole episodes.
type Joiner struct {
	ObsSize, SkillSize int
	open               Record
}

// Add takes the next piece, and returns the episodes that it finishes, with a transition for each skill.
func (j *Joiner) Add(piece Record) (finished [][]replay.Transition) {
	all := j.open
	for i := range piece.Marks {
		j.move(&all, &piece, i)
	}
	running := map[int32][]int{} // the rows of each copy's episode
	for i, mark := range all.Marks {
		rows, began := running[mark.Copy]
		switch {
		case mark.Start:
			running[mark.Copy] = []int{i}
		case began && mark.Done:
			finished = append(finished, j.transitions(&all, append(rows, i)))
			delete(running, mark.Copy)
		case began:
			running[mark.Copy] = append(rows, i)
		}
	}
	j.open = Record{}
	for i, mark := range all.Marks {
		if rows := running[mark.Copy]; rows != nil && i >= rows[0] {
			j.move(&j.open, &all, i)
		}
	}
	return finished
}

func (j *Joiner) move(to, from *Record, i int) {
	to.add(from.Marks[i], row(from.Obs, j.ObsSize, i), nil, row(from.Skills, j.SkillSize, i))
}

func (j *Joiner) transitions(r *Record, rows []int) (episode []replay.Transition) {
	for t, i := range rows[1:] {
		mark := r.Marks[i]
		episode = append(episode, replay.Transition{
			Obs: row(r.Obs, j.ObsSize, rows[t]), Action: row(r.Skills, j.SkillSize, i), NextObs: row(r.Obs, j.ObsSize, i),
			Reward: float64(mark.Reward), Terminated: mark.Terminated, First: t == 0, Last: mark.Done,
		})
	}
	return episode
}

// AddState adds what a checkpoint must hold to an [agent.State].Host.
func (j *Joiner) AddState(host map[string]any) { j.open.addState(host, "episodes.open") }
