package agent

import (
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
)

// DataFiles identifies the training data, as it was read.
func (a *Agent) DataFiles() []rundir.DataFile { return slices.Clone(a.inputs.Files) }
