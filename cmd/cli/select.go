package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/config"
)

func init() { commands = append(commands, selectCommand) }

func selectCommand() *cobra.Command {
	c := selection.DefaultConfig()
	var paths []string
	var flags config.Settings
	cmd := &cobra.Command{
		Use:   "select POLICY... [--data PATH] [key=value]...",
		Short: "Rank policies on a dataset, without a simulator",
		Long: `Estimates each policy's discounted return, by fitted Q evaluation and in a world model, beside the log's own.
A folder of runs stands for those trained on the data, and keeps the result for its report. The data and its keys
are those that the runs recorded, unless they are given.

Keys, beside those under "data.":
` + config.Bind(config.Section{Struct: &c}).Help(),
		Example: "  forage select runs/sweep --data plant.csv discount=0.95",
		Args:    startsWith("a sweep's folder, run folders or policy files"),
		RunE: func(cmd *cobra.Command, args []string) error {
			policies, pairs := splitSettings(args)
			if len(policies) == 0 {
				return usagef("give at least one policy")
			}
			paths, options, err := selection.RecordedData(policies, paths)
			if err != nil {
				return usageError{err}
			}
			fromFile, typed, err := readSettings(cmd, pairs)
			if err != nil {
				return err
			}
			schema := config.Bind(config.Section{Struct: &c}, config.Section{Prefix: "data.", Struct: &options})
			if err := schema.Apply(slices.Concat(fromFile, typed, flags)); err != nil {
				return err
			}
			d, err := loadAudited(cmd, paths, options, nil)
			if err != nil {
				return err
			}
			c.Progress = cmd.ErrOrStderr()
			return rank(cmd, policies, d, c)
		},
	}
	addTrainingFlags(cmd, &flags, &paths, "make `N` updates for each policy")
	return cmd
}

func rank(cmd *cobra.Command, policies []string, d *data.Dataset, c selection.Config) error {
	warn := warner(cmd)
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
		w := newTable(out)
		fmt.Fprintln(w, "POLICY\tESTIMATE\t95% INTERVAL\tFITTED Q\tMODEL\tOFF THE DATA")
		fmt.Fprintf(w, "the log itself\t%.4g\t%.4g to %.4g\t\t\t\n", result.Log.Estimate, result.Log.Low, result.Log.High)
		for _, r := range result.Ranking {
			fmt.Fprintf(w, "%s\t%.4g\t%.4g to %.4g\t%.4g\t%.4g\t%.0f%%\n", r.Policy, r.Estimate, r.Low, r.High, r.FittedQ, r.Model, 100*r.OffData)
		}
		for _, g := range result.Groups {
			fmt.Fprintf(w, "%s, over %d seeds\t%.4g\t%.4g to %.4g\t\t\t\n", g.Name, g.Runs, g.Estimate, g.Low, g.High)
		}
		w.Flush()
		fmt.Fprintf(out, "\nEstimates are %s. %s\n", result.Meaning(), result.Verdict())
	})
}
