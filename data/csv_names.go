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
func (s *csvStore) usual(r role, o *Options) []string {
	for _, want := range r.names {
		var numbered, exact, prefixed []string
		numbers := map[string]int{}
		for _, name := range s.names {
			rest, hasPrefix := strings.CutPrefix(plain(name), want)
			if !hasPrefix {
				continue
			}
			switch stem, n, isNumbered := splitName(name); {
			case plain(name) == want:
				exact = append(exact, name)
			case stem == want && isNumbered:
				numbered, numbers[name] = append(numbered, name), n
			case strings.IndexAny(rest, "_./") == 0 && !s.isSuccessor(name, rest, o):
				prefixed = append(prefixed, name)
			}
		}
		slices.SortStableFunc(numbered, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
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

var nextWord = regexp.MustCompile(`[_./]?next`)

// isSuccessor reports whether a name is another column's with "next" in it, as obs_next_x is and obs_next_stop is not.
func (s *csvStore) isSuccessor(name, rest string, o *Options) bool {
	if !strings.Contains(rest, "next") || !o.repairs() {
		return strings.Contains(rest, "next")
	}
	name = plain(name)
	for _, at := range nextWord.FindAllStringIndex(name, -1) {
		twin := name[:at[0]] + name[at[1]:]
		if _, found := s.find(twin); found {
			return true
		}
	}
	_, own := splitUsual(nextRole, name)
	_, err := strconv.Atoi(own)
	return err == nil
}

// alike returns the other columns of numbers that are named like these, such as obs_speed beside obs_0.
func (s *csvStore) alike(r role, taken []string, o *Options) (others []string) {
	if len(taken) == 0 || !o.repairs() {
		return nil
	}
	family, _ := splitUsual(r, taken[0])
	used := map[string]bool{}
	for _, name := range slices.Concat(taken, s.usual(nextRole, o), o.Actions, o.NextObservations, []string{o.Rewards, o.Terminals, o.Timeouts, o.Episode}) {
		used[plain(name)] = true
	}
	for _, name := range s.names {
		stem, rest := splitUsual(r, name)
		if stem == family && !used[plain(name)] && s.numeric[name] && !s.isSuccessor(name, rest, o) {
			others = append(others, name)
		}
	}
	return others
}

// usualObservations returns the usual columns, and after them the others that are named like them.
func (s *csvStore) usualObservations(o *Options) []string {
	usual := s.usual(observationsRole, o)
	return append(usual, s.alike(observationsRole, usual, o)...)
}

// aboutAction matches what loggers keep beside an action, as in action_prob.
var aboutAction = regexp.MustCompile(`prob|logp|logit|mask|valid|mean|std|noise|value|dist|name|id$|time`)

// usualActions returns the usual columns, and doubts any other that may be a part of the action too.
func (p *plan) usualActions(s *csvStore) []string {
	usual := s.usual(actionsRole, p.options)
	others := slices.DeleteFunc(s.alike(actionsRole, usual, p.options), func(name string) bool { return aboutAction.MatchString(plain(name)) })
	if len(others) > 0 {
		all := listSetting("actions", slices.Concat(usual, others))
		p.note("actions", "left out, though named like them: %s; to take them, set %s", listed(others), all).
			doubt(p.record, all, listSetting("actions", usual))
	}
	return usual
}

// usualSuccessors pairs each usual observation with its successor by name, since their orders may differ.
func (s *csvStore) usualSuccessors(observations []string, o *Options) (paired []string) {
	successors := map[string]string{}
	usual := s.usual(nextRole, o)
	for _, name := range slices.Backward(slices.Concat(usual, s.alike(nextRole, usual, o))) {
		_, rest := splitUsual(nextRole, name)
		successors[rest] = name
	}
	for _, name := range observations {
		_, own := splitUsual(observationsRole, name)
		next, found := successors[own]
		if !found {
			return nil
		}
		paired = append(paired, next)
	}
	return paired
}
