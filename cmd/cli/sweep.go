package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/sweep"
	"github.com/forage-rl/forage/internal/config"
)

func init() { commands = append(commands, sweepCommand) }

type sweepFlags struct {
	sweep.Options
	on                           string
	dryRun, wait, status, cancel bool
}

func sweepCommand() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep FILE",
		Short: "Run, or finish, a batch of runs on this machine or on Slurm",
		Long: `Train every combination of the tasks, algorithms, grid points and seeds in FILE:

  steps: 20000
  seeds: [0, 1, 2]
  tasks:                       # paths are relative to this file
    - {data: hopper.hdf5, env: Hopper-v5}
  set: {hidden: [64, 64]}      # for every run
  pack: 4                      # runs in one process; by default 8 on a GPU, and 1 on the CPU
  algos:
    bc: {}
    iql:
      grid: {expectile: [0.7, 0.9]}
    td3bc:
      search: {trials: 20, halving: true, alpha: {log: [0.3, 30]}}
  slurm:                       # only for --on slurm
    options: {time: "4:00:00", cpus-per-task: 4}
    setup: [module load gcc]
    runs_per_job: 4

All settings and data are checked before any run starts. The same command finishes a sweep:
it skips the runs that are done or queued, and continues the others. It stops at runs that another
build of the program trained, until --keep or --redo says what becomes of them.

Once a sweep has started, its folder may stand for FILE.`,
		Example: `  forage sweep paper.yaml --dry-run
  forage sweep paper.yaml --out runs/paper && forage report runs/paper
  forage sweep paper.yaml --on slurm --wait
  forage sweep runs/paper --status`,
		Args: only("a sweep's file or folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.on != "local" && f.on != "slurm":
				return usagef("--on is local or slurm, not %q", f.on)
			case cmd.Flags().Changed("jobs") && f.Jobs < 1:
				return usagef("--jobs must be at least 1, not %d", f.Jobs)
			case cmd.Flags().Changed("out") && f.Out == "":
				return usagef("--out needs a folder")
			}
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			f.Progress = cmd.ErrOrStderr()
			summary, err := f.act(ctx, args[0])
			if summary == nil {
				return err
			}
			printErr := printResult(cmd, summary, func(w io.Writer) { printSweep(w, summary, f.dryRun || f.status) })
			if ranToEnd := f.wait || f.on == "local" && !f.dryRun && !f.status && !f.cancel; ranToEnd {
				return cmp.Or(err, printErr, summary.Err())
			}
			return cmp.Or(err, printErr)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Out, "out", "", "the `DIR` that holds the runs (default runs/NAME, for NAME.yaml)")
	flags.Var(config.Var(&f.Jobs), "jobs", "train `N` runs at once, here or in each Slurm job (default one for each core, and at most a pack for each GPU)")
	flags.StringVar(&f.on, "on", "local", "`WHERE` to run: local or slurm")
	flags.BoolVar(&f.Force, "force", false, "write into a DIR that holds other files or another file's sweep; no run is restarted")
	flags.BoolVar(&f.Keep, "keep", false, "count the runs that other code trained as they are")
	flags.BoolVar(&f.Redo, "redo", false, "train afresh the runs that other code trained; the earlier ones are set aside")
	flags.StringArrayVar(&f.RedoAlgos, "redo-algo", nil, "redo only those of the algorithm `NAME`, in all its entries, and keep the rest; may be repeated")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check and list the runs, and write nothing")
	flags.BoolVar(&f.wait, "wait", false, "wait for the Slurm jobs, and submit those held back as room comes free")
	flags.BoolVar(&f.status, "status", false, "list where each run stands")
	flags.BoolVar(&f.cancel, "cancel", false, "end the Slurm jobs; their runs save first")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait", "status", "cancel")
	cmd.MarkFlagsMutuallyExclusive("keep", "redo")
	cmd.MarkFlagsMutuallyExclusive("redo-algo", "redo")
	return cmd
}

func (f *sweepFlags) act(ctx context.Context, file string) (*sweep.Summary, error) {
	out := f.Out
	if out == "" && (f.status || f.cancel || f.wait && f.on == "local") {
		var err error
		if out, err = sweep.Folder(file); err != nil {
			return nil, err
		}
	}
	switch {
	case f.status:
		return sweep.Status(ctx, out)
	case f.cancel:
		return sweep.Cancel(ctx, out)
	case f.wait && f.on == "local":
		return sweep.Wait(ctx, out, f.Progress)
	}
	plan, err := sweep.Load(ctx, file, f.Options)
	switch {
	case err != nil:
		return nil, err
	case f.dryRun:
		return plan.Summary(), nil
	case f.on == "local":
		summary, err := plan.Run(ctx)
		if summary != nil && err != nil {
			err = fmt.Errorf("%w; the runs are saved, and the same command continues them", err)
		}
		return summary, err
	}
	submitted, err := plan.Submit(ctx)
	if err != nil || !f.wait {
		return submitted, err
	}
	ended, err := plan.Wait(ctx)
	if err == nil {
		ended.Submitted += submitted.Submitted
	}
	return ended, err
}

func printSweep(w io.Writer, s *sweep.Summary, all bool) {
	if all {
		table := newTable(w)
		fmt.Fprintln(table, "RUN\tSTATUS\tSTEPS")
		for _, run := range s.List {
			fmt.Fprintf(table, "%s\t%s\t%d/%d\n", run.Folder, run.Status, run.Step, run.Steps)
		}
		table.Flush()
	}
	counts := map[rundir.Status]int{}
	for _, run := range s.List {
		counts[run.Status]++
		if run.Status == rundir.Failed {
			fmt.Fprintf(w, "%s failed: %s\n", run.Folder, run.Error)
		}
	}
	var parts []string
	for _, status := range []rundir.Status{rundir.Done, sweep.Skipped, rundir.Failed, rundir.Running, sweep.Queued, rundir.Stopped, manifest.Pending} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	fmt.Fprintf(w, "%s: %s\n", s.Out, strings.Join(parts, ", "))
	for _, search := range s.Searches {
		if search.Winner != "" {
			fmt.Fprintf(w, "Search on %s: %s won; forage report has its score on fresh seeds\n", search.Task, search.Winner)
		} else {
			fmt.Fprintf(w, "Search for %s on %s: round %d of %d; run the sweep again for what follows it\n", search.Name, search.Task, search.Round, search.Rounds)
		}
	}
	if s.Held > 0 {
		fmt.Fprintf(w, "Runs held back by Slurm's limit on jobs: %d; --wait submits them as room comes free\n", s.Held)
	}
	if len(s.SlurmJobs) > 0 {
		fmt.Fprintf(w, "Slurm jobs: %d; follow them with --status or --wait, or end them with --cancel\n", len(s.SlurmJobs))
	}
}
