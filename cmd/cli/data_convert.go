package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/internal/suggest"
)

type dataConversion struct {
	out, layout                string
	force                      bool
	minReturn, maxReturn, best float64
}

func dataConvertCommand() *cobra.Command {
	c := dataConversion{minReturn: math.Inf(-1), maxReturn: math.Inf(1), best: 1}
	cmd := &cobra.Command{
		Use:   "convert PATH... --out PATH [data.key=value]... [env.key=value]...",
		Short: "Merge datasets, filter their episodes, and write them in the D4RL or Minari layout",
		RunE:  func(cmd *cobra.Command, args []string) error { return c.run(cmd, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.out, "out", "", "the file, or for Minari the folder, at this `PATH`")
	flags.StringVar(&c.layout, "layout", "d4rl", "the `LAYOUT`: d4rl or minari")
	flags.String("env", "", "audit and repair the data as one of the task `ID`")
	flags.BoolVar(&c.force, "force", false, "replace what is at --out")
	flags.Var(config.Var(&c.minReturn), "min-return", "keep episodes with a return of at least `X`")
	flags.Var(config.Var(&c.maxReturn), "max-return", "keep episodes with a return of at most `X`")
	flags.Var(config.Var(&c.best), "best", "after those limits, keep this `SHARE` of the episodes, with the highest returns")
	return cmd
}

func (c *dataConversion) run(cmd *cobra.Command, args []string) error {
	write := map[string]func(*data.Dataset, string) error{"d4rl": (*data.Dataset).WriteD4RL, "minari": (*data.Dataset).WriteMinari}[c.layout]
	switch {
	case write == nil:
		return usageError{suggest.Unknown("layout", c.layout, []string{"d4rl", "minari"})}
	case c.out == "":
		return usagef("--out PATH is required")
	case c.best <= 0 || c.best > 1:
		return usagef("--best is %v, and must be a share above 0 and at most 1", c.best)
	}
	if err := checkDatasetName(c.out); err != nil {
		return err
	}
	r, err := parseDataRequest(cmd, args)
	if err != nil {
		return err
	}
	if err := c.checkOutput(cmd, r); err != nil {
		return err
	}
	all, err := loadAudited(cmd, r.paths, r.options, r.task)
	if err != nil {
		return err
	}
	d, err := c.filter(all)
	if err != nil {
		return err
	}
	problems := all.Problems
	if d.Len() < all.Len() {
		kept := d.KeptOf(all)
		problems = append(problems, kept)
		warner(cmd)(kept.Error())
	}
	rows := d.Len()
	if err := makeParent(c.out); err != nil {
		return err
	}

	// A signal waits for the writing, so that no temporary file is left behind.
	ctx, release := stopOnSignal(cmd.Context())
	err = write(d, c.out)
	stopped := context.Cause(ctx)
	if release(); err != nil || stopped != nil {
		return cmp.Or(err, stopped)
	}
	info, err := data.Describe([]string{c.out}, data.Options{})
	if err != nil {
		return err
	}
	if lost := rows - info.Transitions; lost > 0 {
		warner(cmd)(fmt.Sprintf("%d truncated episodes lose their last action: %s needs the observation that followed it, which was not recorded", lost, c.out))
	}
	info.Problems = problems
	return printResult(cmd, info, func(w io.Writer) { printDataInfo(w, info) })
}

// checkOutput refuses to replace what the conversion reads, or a Minari dataset that another tool wrote.
func (c *dataConversion) checkOutput(cmd *cobra.Command, r dataRequest) error {
	outputs, own := []string{c.out}, true
	if c.layout == "minari" {
		outputs, own = data.MinariFiles(c.out)
	}
	if taken := slices.DeleteFunc(slices.Clone(outputs), isGone); len(taken) > 0 {
		inputs := keypath.Named(config.Bind(config.Section{Struct: &r.options}))
		for _, path := range r.paths {
			inputs = append(inputs, data.Files(path)...)
		}
		if err := checkInputs(cmd, "--out", inputs, taken...); err != nil {
			return err
		}
		if !own {
			return fmt.Errorf("%s was not written by Forage, and would be replaced; move it, or choose another --out", taken[0])
		}
	}
	if _, err := os.Lstat(c.out); err == nil && !c.force {
		if entries, err := os.ReadDir(c.out); err != nil || len(entries) > 0 || c.layout != "minari" {
			return existsError("--out", c.out)
		}
	}
	return nil
}

func (c *dataConversion) filter(d *data.Dataset) (*data.Dataset, error) {
	if d.Rewards == nil && (c.best < 1 || !math.IsInf(c.minReturn, 0) || !math.IsInf(c.maxReturn, 0)) {
		return nil, errors.New("the data has no rewards, so its episodes cannot be filtered by return; name the column with data.rewards")
	}
	kept := d.Within(c.minReturn, c.maxReturn)
	if returns := d.Returns(); len(kept.Episodes) == 0 {
		return nil, fmt.Errorf("no episode is left: returns run from %.6g to %.6g; change --min-return or --max-return", returns.Min, returns.Max)
	}
	return kept.Best(c.best), nil
}
