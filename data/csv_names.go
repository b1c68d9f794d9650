package data

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var numberedName = regexp.MustCompile(`^(.*?)[_.\[]?(\d+)\]?$`)

// splitName splits "obs_3", "Obs3" or "obs[3]" into "obs" and 3.
func splitName(name string) (stem string, n int, numbered bool) {
	match := numberedName.FindStringSubmatch(plain(name))
	if match == nil {
		return plain(name), 0, false
	}
	n, err := strconv.Atoi(match[2])
	return match[1], n, err == nil
}

// usual returns the columns that a role's names stand for: obs_0, obs_1 and so on by number, or
// else obs alone, or else obs_speed, obs_angle and the like in the file's order.
func (s *csvStore) usual(r role) []string {
	for _, want := range r.names {
		var numbered, exact, prefixed []string
		for _, name := range s.names {
			rest, hasPrefix := strings.CutPrefix(plain(name), want)
			switch stem, _, isNumbered := splitName(name); {
			case plain(name) == want:
				exact = append(exact, name)
			case stem == want && isNumbered:
				numbered = append(numbered, name)
			case hasPrefix && strings.IndexAny(rest, "_./") == 0 && !strings.Contains(rest, "next"):
				prefixed = append(prefixed, name)
			}
		}
		slices.SortStableFunc(numbered, func(a, b string) int {
			_, i, _ := splitName(a)
			_, j, _ := splitName(b)
			return cmp.Compare(i, j)
		})
		if exact != nil && len(numbered) == 1 && plain(numbered[0]) == "obs2" { // Spinning Up's name for the successor
			return exact
		}
		for _, names := range [][]string{numbered, exact, prefixed} {
			if names != nil {
				return names
			}
		}
	}
	return nil
}

// splitUsual splits "next_obs_speed" into one of a role's names, the longest that fits, and "speed".
func splitUsual(r role, name string) (stem, rest string) {
	for _, want := range r.names {
		if after, found := strings.CutPrefix(plain(name), want); found && len(want) > len(stem) && strings.IndexAny(after+"_", "_./[0123456789") == 0 {
			stem, rest = want, strings.Trim(after, "_./[]")
		}
	}
	return stem, rest
}

// usualSuccessors pairs each usual observation with its successor by name, since their orders may differ.
func (s *csvStore) usualSuccessors(observations []string) (paired []string) {
	successors := s.usual(nextRole)
	for _, name := range observations {
		_, own := splitUsual(observationsRole, name)
		i := slices.IndexFunc(successors, func(next string) bool {
			_, rest := splitUsual(nextRole, next)
			return rest == own
		})
		if i < 0 {
			return nil
		}
		paired = append(paired, successors[i])
	}
	return paired
}

// leftOut returns the columns such as obs_speed that obs_0 or obs took the place of.
func (s *csvStore) leftOut(observations []string) (left []string) {
	if len(observations) == 0 {
		return nil
	}
	taken, _ := splitUsual(observationsRole, observations[0])
	used := slices.Concat(observations, s.usual(nextRole))
	for _, name := range s.names {
		if stem, rest := splitUsual(observationsRole, name); stem == taken && !strings.Contains(rest, "next") && !slices.Contains(used, name) {
			left = append(left, name)
		}
	}
	return left
}
