package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/experiment/sweep"
)

func init() { commands = append(commands, sweepJobCommand) }

func sweepJobCommand() *cobra.Command {
	var failed string
	cmd := &cobra.Command{
		Use:    sweep.JobCommand + " BATCH",
		Short:  "Train the runs of one Slurm job of a sweep",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			var setupErr error
			if failed != "" {
				setupErr = errors.New(failed)
			}
			return sweep.Work(ctx, args[0], setupErr, cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&failed, "failed", "", "start nothing, and note this `CAUSE` for each run")
	return cmd
}
