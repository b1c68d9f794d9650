package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/config"
)

func init() { commands = append(commands, selectCommand) }

func selectCommand() *cobra.Command {
	c, options := selection.DefaultConfig(), data.DefaultOptions()
	var paths []string
	var flags config.Settings
	cmd := &cobra.Command{
		Use:   "select POLICY... --data PATH [key=value]...",
		Short: "Rank policies on a dataset, without a simulator",
		Long: `Ranks policies by fitted Q evaluation: an estimate of each one's discounted return from the starts of
the data's episodes. A folder of runs stands for those trained on the data, and keeps the result for its report.

Keys, beside those under "data.":
` + config.Bind(config.Section{Struct: &c}).Help(),
		Example: "  forage select runs/sweep --data plant.csv discount=0.95",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			policies, pairs := splitSettings(args)
			if len(paths) == 0 || len(policies) == 0 {
				return usagef("give at least one policy, and --data")
			}
			typed, err := config.ParseArgs(pairs)
			if err != nil {
				return usageError{err}
			}
			schema := config.Bind(config.Section{Struct: &c}, config.Section{Prefix: "data.", Struct: &options})
			if err := schema.Apply(slices.Concat(typed, flags)); err != nil {
				return err
			}
			d, err := data.Load(paths, options)
			if err != nil {
				return err
			}
			c.Progress = cmd.ErrOrStderr()
			return rank(cmd, policies, d, c)
		},
	}
	cmd.Flags().StringArrayVar(&paths, "data", nil, "a dataset at `PATH`; may be repeated")
	cmd.Flags().Var(flags.Flag("steps"), "steps", "make `N` updates for each policy")
	cmd.Flags().Var(flags.Flag("seed"), "seed", "the fits' seed, `N`")
	cmd.Flags().Var(flags.Flag("device"), "device", "the device `D`: auto, cpu, cuda or cuda:N")
	cmd.Flags().Var(flags.Flag("threads"), "threads", "use `N` CPU threads")
	return cmd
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

func rank(cmd *cobra.Command, policies []string, d *data.Dataset, c selection.Config) error {
	warn, problems := warner(cmd), d.Check(nil)
	if err := problems.Err(); err != nil {
		return err
	}
	for _, warning := range problems.Warnings() {
		warn(warning)
	}
	candidates, err := selection.Candidates(policies, d, warn)
	if err != nil {
		return err
	}
	ctx, release := stopOnSignal(cmd.Context())
	defer release()
	result, err := selection.Rank(ctx, d, candidates, c)
	if err != nil {
		return err
	}
	for _, r := range result.Ranking {
		if r.Warning != "" {
			warn(r.Policy + ": " + r.Warning)
		}
	}
	for _, path := range policies {
		if selection.IsBatch(path) {
			if _, err := result.Save(path); err != nil {
				warn(fmt.Sprintf("the report of %s will lack this ranking: %v", path, err))
			}
		}
	}
	return printResult(cmd, result, func(out io.Writer) {
		w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "POLICY\tESTIMATE\t95% INTERVAL\tOFF THE DATA")
		for _, r := range result.Ranking {
			fmt.Fprintf(w, "%s\t%.4g\t%.4g to %.4g\t%.0f%%\n", r.Policy, r.Estimate, r.Low, r.High, 100*r.OffData)
		}
		w.Flush()
		fmt.Fprintf(out, "\nEstimates are returns discounted by %g. %s\n", result.Discount, result.Verdict())
	})
}
