package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/space"
)

func dataInfoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info PATH... [data.key=value]...",
		Short: "Describe a dataset",
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := parseDataRequest(cmd, args)
			if err != nil {
				return err
			}
			return describeData(cmd, r.paths, r.options)
		},
	}
}

// describeData reads files, and prints what `data info` does for them.
func describeData(cmd *cobra.Command, paths []string, options data.Options) error {
	info, err := data.Describe(paths, options)
	if err != nil {
		return err
	}
	if info.Transitions == 0 {
		warner(cmd)(paths[0] + ": no data: the file has no rows")
	}
	for _, problem := range info.Problems {
		warner(cmd)(problem.Error())
	}
	return printResult(cmd, info, func(w io.Writer) { printDataInfo(w, info) })
}

func printDataInfo(w io.Writer, info data.Info) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(w, "%-14s%s\n", label, fmt.Sprintf(format, args...))
	}
	line("layout", "%s", info.Layout)
	if info.Task != nil {
		line("task", "%q", *info.Task)
	}
	if info.Agents > 1 {
		line("agents", "%d, side by side in each row", info.Agents)
	}
	line("transitions", "%d (usable: %s)", info.Transitions, orNone(info.UsableTransitions))
	line("episodes", "%d (terminals: %s, timeouts: %s)", info.Episodes, orNone(info.Terminals), orNone(info.Timeouts))
	if info.Transitions == 0 {
		return
	}
	line("observations", "%s", describeValues(info.ObservationSize, info.ObservationType, info.ObservationParts))
	if info.ChoiceValues != nil {
		line("actions", "one of %d choices: %v", *info.Choices, space.Among(info.ChoiceValues))
	} else if info.Choices != nil {
		line("actions", "one of %d choices", *info.Choices)
	} else {
		line("actions", "%s", describeValues(info.ActionSize, info.ActionType, info.ActionParts))
	}
	if info.UnusedColumns != nil {
		line("not used", "%s", strings.Trim(fmt.Sprintf("%q", info.UnusedColumns), "[]"))
	}
	line("successors", "%s", info.NextObservations)
	line("reward sum", "%s", orNone(info.RewardSum))
	for _, s := range []struct {
		label string
		*data.Summary
	}{{"returns", info.Returns}, {"lengths", info.Lengths}} {
		if s.Summary != nil {
			line(s.label, "mean %-10.6g %.6g %s %.6g", s.Mean, s.Min, sparkline(s.Histogram), s.Max)
		}
	}
}

func orNone[T int | float64](value *T) string {
	if value == nil {
		return "none"
	}
	return fmt.Sprintf("%.10g", float64(*value))
}

func describeValues(size int, dtype *string, parts space.Fields) string {
	if dtype == nil {
		return "none"
	}
	text := fmt.Sprintf("%d × %s", size, *dtype)
	for i, part := range parts {
		text += fmt.Sprintf("%s %q", map[bool]string{true: ":", false: ","}[i == 0], part.Name)
		if part.Size > 1 {
			text += fmt.Sprintf(" (%d)", part.Size)
		}
	}
	return text
}

// sparkline draws a histogram on one line. Only an empty bin is blank.
func sparkline(counts []int) string {
	bars, most := []rune(" ▁▂▃▄▅▆▇█"), slices.Max(counts)
	var drawn []rune
	for _, count := range counts {
		drawn = append(drawn, bars[(8*count+most-1)/most])
	}
	return "|" + string(drawn) + "|"
}
