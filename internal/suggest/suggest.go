// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	lettersPerSlip = 3  // A name is near with one edit for so many of its letters.
	shortestPart   = 4  // A shorter text is inside too many names.
	mostListed     = 20 // More names would bury the message.
)

// Nearest returns the known name with the fewest edits from name, ignoring case, or "" if none is near.
// A name that contains the other counts as near, so that "hopper" finds "Hopper-v5".
func Nearest(name string, known []string) string {
	best, least := "", 0
	for _, candidate := range known {
		cost, near := compare(withoutSharedSection(strings.ToLower(name), strings.ToLower(candidate)))
		if near && (best == "" || cost < least) {
			best, least = candidate, cost
		}
	}
	return best
}

// withoutSharedSection keeps a long start, such as "validation.", from making any two keys look alike.
func withoutSharedSection(a, b string) (string, string) {
	for {
		end := strings.IndexAny(a, "./") + 1
		if end == 0 || !strings.HasPrefix(b, a[:end]) {
			return a, b
		}
		a, b = a[end:], b[end:]
	}
}

// compare counts in quarters of an edit.
func compare(typed, known string) (cost int, near bool) {
	edits := levenshtein.ComputeDistance(typed, known)
	abbreviated := len(typed) >= shortestPart && strings.Contains(known, typed)
	extended := len(known) >= shortestPart && strings.Contains(typed, known) && 2*len(known) > len(typed)
	switch {
	case abbreviated || extended:
		return edits, true
	case edits <= 2 && sameLetters(typed, known):
		return min(4*edits, 3), true // A swapped pair is one slip, not two edits.
	}
	return 4 * edits, edits <= max(1, len(typed)/lettersPerSlip) && edits < len(typed)
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// Hint returns the end of a message, such as `; did you mean "iql"?`, or "" if no name is near.
func Hint(name string, known []string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Unknown returns an error such as: unknown algorithm "iqn"; did you mean "iql"?
// If no name is near, it lists them where they are few.
func Unknown(kind, name string, known []string) error {
	hint := Hint(name, known)
	switch {
	case len(known) == 0:
		hint = "; there are none"
	case hint == "" && len(known) <= mostListed:
		hint = fmt.Sprintf("; the choices are %q", known)
	}
	return fmt.Errorf("unknown %s %q%s", kind, name, hint)
}
