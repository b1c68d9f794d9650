package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/envs/registry"
)

func init() { commands = append(commands, listCommand) }

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Name the algorithms and the environments",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printResult(cmd, map[string][]string{"algorithms": algos.Names(), "environments": registry.Names()}, printLists)
		},
	}
}

func printLists(out io.Writer) {
	w := newTable(out)
	defer w.Flush()
	fmt.Fprintln(w, "ALGORITHM\tACTIONS\tWHAT IT IS")
	for _, a := range algos.All() {
		var kinds []string
		if a.Continuous {
			kinds = append(kinds, "continuous")
		}
		if a.Discrete {
			kinds = append(kinds, "discrete")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", a.Name, strings.Join(kinds, ", "), a.Summary)
	}
	fmt.Fprintln(w, "\nENVIRONMENT\tACTIONS\tOBSERVATIONS")
	for _, id := range registry.Names() {
		if spec, err := registry.Spec(id, nil); err != nil {
			fmt.Fprintf(w, "%s\t\t%v\n", id, err)
		} else {
			fmt.Fprintf(w, "%s\t%v\t%d\n", id, spec.Action, spec.Observation.Size())
		}
	}
}
