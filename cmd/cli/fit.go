package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/experiment/fit"
	"github.com/forage-rl/forage/internal/config"
)

func init() { commands = append(commands, fitCommand) }

func fitCommand() *cobra.Command {
	var settings config.Settings
	var paths []string
	var out, on string
	var force bool
	var jobs int
	cmd := &cobra.Command{
		Use:   "fit --data PATH [key=value]...",
		Short: "Learn a policy from a log, and say whether it is better",
		Long: `Audits a log, trains candidates from cautious to bold, and compares the best with the log itself. It needs
no simulator and no tuning. DIR then serves as a policy, and holds report.html. The same command finishes a fit that was stopped.

Keys, beside those under "data." (see forage data info --help), "env." and "action.":
` + fit.Help(),
		Example: `  forage fit --data tank.csv data.rewards=-cost_eur data.actions=heater_kw 'data.observations=[*_c,flow_m3h]' data.time=timestamp
  forage fit --data hopper.hdf5 --env Hopper-v5 effort=quick`,
		RunE: func(cmd *cobra.Command, args []string) error {
			more, pairs := splitSettings(args)
			switch {
			case len(more) > 0 && paths == nil:
				return usagef("%q is no key=value pair; name a log with --data", more[0])
			case on != "local" && on != "slurm":
				return usagef("--on is local or slurm, not %q", on)
			case cmd.Flags().Changed("jobs") && jobs < 1:
				return usagef("--jobs must be at least 1, not %d", jobs)
			}
			fromFile, typed, err := readSettings(cmd, pairs)
			if err != nil {
				return err
			}
			all := slices.Concat(fromFile, typed, settings)
			if paths != nil {
				all = append(all, config.New("data", append(paths, more...), "--data"))
			}
			if _, has := all.Last("data"); !has {
				return usagef("name a log with --data")
			}
			c, err := fit.Configure(all)
			if err != nil {
				return err
			}
			c.Out, c.Force, c.Jobs, c.OnSlurm, c.Progress = cmp.Or(out, c.Out), force, jobs, on == "slurm", cmd.ErrOrStderr()
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			result, err := fit.Run(ctx, c)
			if err != nil {
				return err
			}
			return printResult(cmd, result, func(w io.Writer) { printFit(w, result) })
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&paths, "data", nil, "the log at `PATH`; more may follow")
	flags.String("config", "", "read settings from a YAML `FILE`")
	flags.Var(settings.Flag("env"), "env", "also evaluate in the environment `ID`")
	flags.Var(countFlag{settings.Flag("seed")}, "seed", "`N` decides all that is random")
	flags.Var(settings.Flag("device"), "device", deviceUsage)
	flags.StringVar(&out, "out", "", "the fit's folder `DIR` (default runs/NAME, for the log NAME.csv)")
	flags.BoolVar(&force, "force", false, "start afresh, replacing the fit in --out")
	flags.Var(config.Var(&jobs), "jobs", "work on `N` candidates at once (default one for each core or GPU)")
	flags.StringVar(&on, "on", "local", "`WHERE` to train: local or slurm")
	return cmd
}

func printFit(w io.Writer, r *fit.Result) {
	table := newTable(w)
	for _, row := range r.Table() {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	fmt.Fprintln(w)
	for _, line := range r.Explanation {
		fmt.Fprintln(w, line)
	}
	fmt.Fprintf(w, "\nPolicy: %s\nReport: %s\n", r.Policy, r.Report)
}
