// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name with the fewest edits from name, ignoring case. A name that
// contains the other counts as close, so that "hopper" finds "Hopper-v5".
func Nearest(name string, known []string) string {
	name = strings.ToLower(name)
	best, least := "", 0
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		cost := 4 * levenshtein.ComputeDistance(name, lower)
		if sameLetters(name, lower) {
			cost = min(cost, 3) // a swapped pair is one slip, not two edits
		}
		if len(name) >= 4 && len(lower) >= 4 && (strings.Contains(lower, name) || strings.Contains(name, lower)) {
			cost /= 4
		}
		if best == "" || cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// Unknown returns an error such as: unknown algorithm "iqn"; did you mean "iql"?
func Unknown(kind, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", kind, name)
	}
	return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, Nearest(name, known))
}
