package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/cmd/internal/demo"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Record data of mixed quality, sweep three algorithms over it, and report",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress, options.Table = cmd.ErrOrStderr(), textOut(cmd, nil)
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			summary, err := demo.Run(ctx, options)
			if err != nil {
				return err
			}
			return printResult(cmd, summary, printedAlready)
		},
	}
	cmd.Flags().StringVar(&options.Out, "out", filepath.Join("runs", "demo"), "work in the folder `DIR`")
	cmd.Flags().BoolVar(&options.Force, "force", false, "write there even if it holds other files")
	return cmd
}
