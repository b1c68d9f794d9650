package cli

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/cmd/internal/demo"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Record a log of mixed quality, and fit a better policy to it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = cmd.ErrOrStderr()
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			result, err := demo.Run(ctx, options)
			if err != nil {
				return err
			}
			return printResult(cmd, result, func(w io.Writer) { printFit(w, result) })
		},
	}
	cmd.Flags().StringVar(&options.Out, "out", filepath.Join("runs", "demo"), "work in the folder `DIR`")
	cmd.Flags().BoolVar(&options.Force, "force", false, "write there even if it holds other files")
	return cmd
}
