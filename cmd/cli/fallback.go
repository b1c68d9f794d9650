package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/policy"
)

// guardFlags are --fallback and --max-change, as they were typed.
type guardFlags struct{ fallback, maxChange string }

func (f *guardFlags) add(cmd *cobra.Command, fallbacks string) {
	cmd.Flags().StringVar(&f.fallback, "fallback", "", "`WHAT` answers an unfamiliar or incomplete observation: "+fallbacks)
	cmd.Flags().StringVar(&f.maxChange, "max-change", "", "the `MOST` that an action may change in a step: one number, or one for each value")
}

func (f *guardFlags) options() (policy.GuardOptions, error) {
	options, err := policy.ParseGuardOptions(f.fallback, f.maxChange)
	if err != nil {
		return options, usagef("%v", err)
	}
	return options, nil
}

// warnIfBlind says that a fallback will do less than the user may expect.
func warnIfBlind(cmd *cobra.Command, p *policy.Policy, options policy.GuardOptions) {
	if options.Fallback != policy.NoFallback && p.Summary == nil {
		warner(cmd)(fmt.Sprintf("only a missing value gets the fallback, as %v", policy.ErrNoSummary))
	}
}
