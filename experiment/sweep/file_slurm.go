package sweep

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type slurmBlock struct {
	options    []string // For sbatch, as --name=value.
	setup      []string
	runsPerJob int
	maxRunning int
}

var optionName = regexp.MustCompile(`^[a-z][a-z-]+$`)

// reservedOptions would take the array, or the means to find it again, out of the sweep's hands.
var reservedOptions = []string{"array", "clusters", "parsable", "quiet", "test-only", "wait", "wrap"}

func (f *sweepFile) readSlurm(_, node *yaml.Node) error {
	return f.readFields(node, "slurm", fields{
		"runs_per_job": f.intoRange(&f.slurm.runsPerJob, 1, math.MaxInt),
		"max_running":  f.intoRange(&f.slurm.maxRunning, 1, math.MaxInt),
		"setup":        f.into(&f.slurm.setup),
		"options":      func(_, value *yaml.Node) error { return f.each(value, "options", f.readOption) },
	})
}

func (f *sweepFile) readOption(key, value *yaml.Node) error {
	name := strings.ReplaceAll(strings.TrimPrefix(key.Value, "--"), "_", "-")
	switch {
	case !optionName.MatchString(name):
		return f.errorAt(key, "%q is not the long name of an sbatch option, such as partition or cpus-per-task", key.Value)
	case slices.Contains(reservedOptions, name):
		return f.errorAt(key, "a sweep cannot be submitted with sbatch's --%s; remove it", name)
	case value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null":
		return f.errorAt(key, "%s needs one value, or true if the option takes none", key.Value)
	case value.ShortTag() != "!!bool":
		f.slurm.options = append(f.slurm.options, "--"+name+"="+value.Value)
	case strings.EqualFold(value.Value, "true"):
		f.slurm.options = append(f.slurm.options, "--"+name)
	}
	return nil
}
