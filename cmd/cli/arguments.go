package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
)

const aPolicy = "a run folder or a policy file"

// startsWith checks that a command has a first argument.
func startsWith(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name " + what)
		}
		return nil
	}
}

// only checks that a command has just one argument.
func only(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("%q is an argument too many; %s takes only %s", args[1], cmd.Name(), what)
		}
		return startsWith(what)(cmd, args)
	}
}

// splitSettings tells paths from key=value pairs. A sweep's run folders have = in their names, so what exists is a path.
func splitSettings(args []string) (paths, pairs []string) {
	for _, arg := range args {
		key, _, isPair := strings.Cut(arg, "=")
		if _, err := os.Stat(arg); err == nil || !isPair || strings.Contains(key, "/") {
			paths = append(paths, arg)
		} else {
			pairs = append(pairs, arg)
		}
	}
	return paths, pairs
}

// readSettings returns the settings in --config, if the command has one, and those that were typed.
func readSettings(cmd *cobra.Command, pairs []string) (fromFile, typed config.Settings, err error) {
	if typed, err = config.ParseArgs(pairs); err != nil {
		return nil, nil, usageError{err}
	}
	if path, _ := cmd.Flags().GetString("config"); path != "" {
		fromFile, err = config.ReadFile(path)
	}
	return fromFile, typed, err
}

// addTrainingFlags adds the flags that train and select share. Each one that is also a key adds to settings.
func addTrainingFlags(cmd *cobra.Command, settings *config.Settings, data *[]string, steps string) {
	flags := cmd.Flags()
	flags.StringArrayVar(data, "data", nil, "a dataset at `PATH`; may be repeated")
	flags.String("config", "", "read settings from a YAML `FILE`")
	flags.Var(countFlag{settings.Flag("steps")}, "steps", steps)
	flags.Var(countFlag{settings.Flag("seed")}, "seed", "`N` decides all that is random")
	flags.Var(countFlag{settings.Flag("threads")}, "threads", "use `N` CPU threads")
	flags.Var(settings.Flag("device"), "device", deviceUsage)
}

const deviceUsage = "the device `D`: auto, cpu, cuda or cuda:N"

// countFlag makes a value that is no count wrong usage, as it is for the flags that are not keys.
type countFlag struct{ pflag.Value }

func (f countFlag) Set(text string) error {
	if err := config.Var(new(uint64)).Set(text); err != nil {
		return err
	}
	return f.Value.Set(text)
}

// loadPolicy is [policy.Load], with advice for one who names a whole sweep.
func loadPolicy(path string) (*policy.Policy, error) {
	p, err := policy.Load(path)
	if err != nil {
		if m, notSweep := manifest.Read(path); notSweep == nil && len(m.Runs) > 0 {
			err = fmt.Errorf("%s is a sweep's folder; name one of its runs, such as %s", path, m.Path(m.Runs[0]))
		}
	}
	return p, err
}

// policyFile returns the policy's file if path is a run folder, and otherwise path, less any seat.
func policyFile(path string) string {
	path = withoutSeat(path)
	inside := filepath.Join(path, policy.FileName)
	if _, err := os.Stat(inside); err == nil && path != "" {
		return inside
	}
	return path
}

// withoutSeat returns the PATH of PATH#N, unless that is a file's own name.
func withoutSeat(path string) string {
	for isGone(path) && keypath.WithoutSeat(path) != path {
		path = keypath.WithoutSeat(path)
	}
	return path
}
