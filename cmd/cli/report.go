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
		Long: `Prints the scores of the runs in DIR, and writes DIR/report.html with learning curves
and intervals. The tables are also written as CSV, Markdown and LaTeX, and all curves as one CSV file.
A run's score is the mean of its evaluations in the last quarter of training.

DIR is a sweep's folder, finished or not, one run's, or any folder with runs below it.`,
		Args: only("a folder of runs"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Rule != report.Late && options.Rule != report.Final {
				return usagef("--rule is late or final, not %q", options.Rule)
			}
			options.Table = textOut(cmd, nil)
			summary, err := report.Make(args[0], options)
			if err != nil {
				return err
			}
			return printResult(cmd, summary, printedAlready)
		},
	}
	cmd.Flags().StringVar((*string)(&options.Rule), "rule", string(report.Late), "the `RULE` for a run's score: late, or final for its last evaluation alone")
	cmd.Flags().StringVar(&options.Out, "out", "", "write the files to this `FOLDER` instead of DIR")
	cmd.Flags().BoolVar(&options.Force, "force", false, "where another file has one of the names, write forage-NAME beside it")
	return cmd
}
