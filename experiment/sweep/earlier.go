package sweep

import (
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
)

// readDataAsBegun makes every seed of a group read its data as stored if one began that way by default, as the
// runs of 0.1.0 did. They then pass the audit as they did, and all learn from the same rows.
func (p *Plan) readDataAsBegun() {
	const key, asStored = "data.repair", "none"
	type group struct{ task, name string }
	groups := map[group][]*planned{}
	for _, run := range p.runs {
		groups[group{run.Task, run.Group}] = append(groups[group{run.Task, run.Group}], run)
	}
	for _, seeds := range groups {
		inherits := map[*planned]bool{} // from its own record
		for _, run := range seeds {
			info, err := rundir.Read(filepath.Join(p.options.Out, run.Folder))
			if err == nil && !p.redoes(run, info) && len(info.Data) > 0 && !slices.Contains(info.Given, key) {
				if value, has := info.Settings[key]; !has || value == asStored {
					inherits[run] = true
				}
			}
		}
		for _, run := range seeds {
			if _, set := run.given[key]; set || len(inherits) == 0 {
				continue
			}
			if run.config.DataOptions.Repair = asStored; !inherits[run] {
				run.given[key] = asStored
				run.Config = string(run.given.YAML())
			}
		}
	}
}
