package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/suggest"
)

func init() { commands = append(commands, dataCommand) }

func dataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "data",
		Short: "Describe, audit and convert datasets",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("data needs a command: info, check or convert")
			}
			return usageError{suggest.Unknown("command", args[0], []string{"info", "check", "convert"})}
		},
	}
	for _, child := range []*cobra.Command{dataInfoCommand(), dataCheckCommand(), dataConvertCommand()} {
		child.Flags().String("config", "", "a YAML `FILE` of settings, of which those under data are used")
		child.Long = child.Short + ".\n\nKeys:\n" + config.Bind(config.Section{Prefix: "data.", Struct: new(data.DefaultOptions())}).Help()
		cmd.AddCommand(child)
	}
	return cmd
}

// dataRequest is what the arguments of a data command ask for.
type dataRequest struct {
	paths   []string
	options data.Options
	task    *envs.Spec
}

// parseDataRequest tells paths from key=value arguments. A file that exists is a path, so that
// "seed=1/log.hdf5" is one.
func parseDataRequest(cmd *cobra.Command, args []string) (r dataRequest, err error) {
	var pairs []string
	for _, arg := range args {
		key, _, isPair := strings.Cut(arg, "=")
		if _, err := os.Stat(arg); err != nil && isPair && !strings.Contains(key, "/") {
			pairs = append(pairs, arg)
		} else {
			r.paths = append(r.paths, arg)
		}
	}
	if len(r.paths) == 0 {
		return r, usagef("name a dataset")
	}
	settings, err := config.ParseArgs(pairs)
	if err != nil {
		return r, err
	}
	if path, _ := cmd.Flags().GetString("config"); path != "" {
		fromFile, err := config.ReadFile(path)
		if err != nil {
			return r, err
		}
		// The file may be the one that train takes, with keys for much else.
		fromFile, _ = fromFile.Split("data.")
		settings = append(fromFile, settings...)
	}
	r.options = data.DefaultOptions()
	sections := []config.Section{{Prefix: "data.", Struct: &r.options}}
	id, _ := cmd.Flags().GetString("env") // only check has the flag
	if id == "" {
		return r, config.Bind(sections...).Apply(settings)
	}
	maker, err := registry.Options(id)
	if err != nil {
		return r, err
	}
	if err := config.Bind(append(sections, config.Section{Prefix: "env.", Struct: maker})...).Apply(settings); err != nil {
		return r, err
	}
	spec, err := registry.Spec(id, maker)
	r.task = &spec
	return r, err
}

func dataCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PATH... [data.key=value]... [env.key=value]...",
		Short: "Audit a dataset, and exit with 1 if it cannot be trained on",
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := parseDataRequest(cmd, args)
			if err != nil {
				return err
			}
			var problems data.Problems
			var refusal data.Problem
			switch d, err := data.Load(r.paths, r.options); {
			case errors.As(err, &refusal):
				problems = data.Problems{refusal}
			case err != nil:
				return err
			default:
				problems = d.Check(r.task)
			}
			return printProblems(cmd, problems)
		},
	}
	cmd.Flags().String("env", "", "compare the data with the task `ID`")
	return cmd
}

func printProblems(cmd *cobra.Command, problems data.Problems) error {
	failure := problems.Err()
	result := struct {
		OK       bool          `json:"ok"`
		Problems data.Problems `json:"problems"`
	}{failure == nil, problems}
	err := printResult(cmd, result, func(w io.Writer) {
		for _, p := range problems {
			fmt.Fprintf(w, "%s: %v\n", p.Severity, p)
		}
		switch {
		case len(problems) == 0:
			fmt.Fprintln(w, "No problems found.")
		case failure == nil:
			fmt.Fprintln(w, "The data can be trained on.")
		case term.IsTerminal(int(os.Stdout.Fd())): // where the errors are in sight already
			failure = errors.New("the data cannot be trained on")
		}
	})
	return errors.Join(failure, err)
}
