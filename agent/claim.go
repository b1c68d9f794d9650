package agent

import (
	"fmt"
	"os"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/guard"
	"github.com/forage-rl/forage/internal/keypath"
)

// inputFiles returns the files that the config's keys name.
func (c *Config) inputFiles() guard.Inputs { return keypath.Named(c.schema()) }

// Claim is for a callback to call before it saves a policy or an agent at path, and best also in [Checking.Check].
// It refuses the run's inputs and its other files, and whatever Forage did not write. In the run folder, the path
// then counts among the run's files, which Force removes.
func (a *Agent) Claim(path string) error {
	if a.dir != nil {
		if inside, err := a.dir.Claim(path); inside || err != nil {
			return err
		}
	}
	if _, err := os.Stat(path); err != nil {
		return nil //nolint:nilerr // Nothing is there to lose.
	}
	continues := a.trial || a.started || a.saved.step >= 0 || a.step > 0
	switch err := a.config.inputFiles().Check(path); {
	case err != nil:
		return fmt.Errorf("%w; choose another name", err)
	case !folder.HoldsWeights(path):
		return fmt.Errorf("%s exists, and Forage did not write it; move it, or choose another name", path)
	case !a.config.Force && !continues:
		return fmt.Errorf("%s exists; choose another name, or add --force to replace it", path)
	}
	return nil
}
