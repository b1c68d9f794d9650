package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/forage-rl/forage/data"
)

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
				problems = d.Audit(r.task).Problems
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
			label := string(p.Severity)
			if p.Repaired {
				label = "repaired"
			}
			fmt.Fprintf(w, "%s: %v\n", label, p)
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
