package agent

import (
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
)

// DataProblems returns what was repaired or noticed in the data that the run learns from and is validated on.
func (a *Agent) DataProblems() data.Problems { return append(data.Problems{}, a.inputs.problems...) }

// noteProblems gathers the audit's findings, and says how much of the data the learner has chosen.
func (in *Inputs) noteProblems() {
	in.problems = slices.Clone(in.train.Problems)
	if in.heldOut != nil && in.heldOutHash != "" {
		in.problems = append(in.problems, in.heldOut.Problems...)
	}
	if in.chosen.Len() < in.train.Len() {
		kept := in.chosen.KeptOf(in.train)
		in.problems, in.Warnings = append(in.problems, kept), append(in.Warnings, kept.Error())
	}
}

// recordedProblems is the findings as the run's record keeps them.
func (in *Inputs) recordedProblems() (recorded []rundir.DataProblem) {
	for _, p := range in.problems {
		problem := rundir.DataProblem{Column: p.Column, Count: p.Count, Message: p.Message, Repaired: p.Repaired}
		if p.Path != "" {
			problem.File = filepath.Base(p.Path)
		}
		recorded = append(recorded, problem)
	}
	return recorded
}
