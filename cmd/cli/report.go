package cli

import (
	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/experiment/report"
)

func init() { commands = append(commands, reportCommand) }

func reportCommand() *cobra.Command {
	var options report.Options
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Compare the runs in a folder, as a table and a web page",
		Long: `Prints the final scores of the runs in DIR, and writes DIR/report.html with learning curves
and intervals. The tables are also written as CSV, Markdown and LaTeX.

DIR is a sweep's folder, finished or not, one run's, or any folder with runs below it.`,
		Args: only("a folder of runs"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Table = textOut(cmd, nil)
			summary, err := report.Make(args[0], options)
			if err != nil {
				return err
			}
			return printResult(cmd, summary, printedAlready)
		},
	}
	cmd.Flags().StringVar(&options.Out, "out", "", "write the files to this `FOLDER` instead of DIR")
	cmd.Flags().BoolVar(&options.Force, "force", false, "where another file has one of the names, write forage-NAME beside it")
	return cmd
}
