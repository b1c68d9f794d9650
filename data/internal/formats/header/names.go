package header

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
)

var numberedName = regexp.MustCompile(`^(.*?)[_.\[]?(\d+)\]?$`)

// SplitName splits "obs_3", "Obs3" or "obs[3]" into "obs" and 3.
func SplitName(name string) (stem string, n int, numbered bool) {
	match := numberedName.FindStringSubmatch(source.Plain(name))
	if match == nil {
		return source.Plain(name), 0, false
	}
	n, err := strconv.Atoi(match[2])
	return match[1], n, err == nil
}

// usual returns the columns that a role's names stand for: obs_0, obs_1 and so on by number, or
// else obs alone, or else obs_speed, obs_angle and the like in the file's order.
func (h *Header) usual(r source.Role, o *source.Options) []string {
	for _, want := range r.Names {
		var numbered, exact, prefixed []string
		numbers := map[string]int{}
		for _, name := range h.Names {
			rest, hasPrefix := strings.CutPrefix(source.Plain(name), want)
			if !hasPrefix {
				continue
			}
			switch stem, n, isNumbered := SplitName(name); {
			case source.Plain(name) == want:
				exact = append(exact, name)
			case stem == want && isNumbered:
				numbered, numbers[name] = append(numbered, name), n
			case strings.IndexAny(rest, "_./") == 0 && !h.isSuccessor(name, rest, o):
				prefixed = append(prefixed, name)
			}
		}
		slices.SortStableFunc(numbered, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
		if exact != nil && len(numbered) == 1 && source.Plain(numbered[0]) == "obs2" { // Spinning Up's name for the successor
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

var nextWord = regexp.MustCompile(`[_./]?next`)

// isSuccessor reports whether a name is another column's with "next" in it, as obs_next_x is and obs_next_stop is not.
func (h *Header) isSuccessor(name, rest string, o *source.Options) bool {
	if !strings.Contains(rest, "next") || !o.Repairs() {
		return strings.Contains(rest, "next")
	}
	name = source.Plain(name)
	for _, at := range nextWord.FindAllStringIndex(name, -1) {
		twin := name[:at[0]] + name[at[1]:]
		if _, found := h.Find(twin); found {
			return true
		}
	}
	_, own := source.SplitUsual(source.NextRole, name)
	_, err := strconv.Atoi(own)
	return err == nil
}

// alike returns the other columns of numbers that are named like these, such as obs_speed beside obs_0.
func (h *Header) alike(r source.Role, taken []string, o *source.Options) (others []string) {
	if len(taken) == 0 || !o.Repairs() {
		return nil
	}
	family, _ := source.SplitUsual(r, taken[0])
	used := map[string]bool{}
	for _, name := range slices.Concat(taken, h.usual(source.NextRole, o), o.Actions, o.NextObservations, []string{o.Rewards, o.Terminals, o.Timeouts, o.Episode}) {
		used[source.Plain(name)] = true
	}
	for _, name := range h.Names {
		stem, rest := source.SplitUsual(r, name)
		if stem == family && !used[source.Plain(name)] && h.Numeric[name] && !h.isSuccessor(name, rest, o) {
			others = append(others, name)
		}
	}
	return others
}

// usualObservations returns the usual columns, and after them the others that are named like them.
func (h *Header) usualObservations(o *source.Options) []string {
	usual := h.usual(source.ObservationsRole, o)
	return append(usual, h.alike(source.ObservationsRole, usual, o)...)
}

// aboutAction matches what loggers keep beside an action, as in action_prob.
var aboutAction = regexp.MustCompile(`prob|logp|logit|mask|valid|mean|std|noise|value|dist|name|id$|time`)

// usualActions returns the usual columns, and doubts any other that may be a part of the action too.
func (h *Header) usualActions(p *source.Plan) []string {
	usual := h.usual(source.ActionsRole, p.Options)
	others := slices.DeleteFunc(h.alike(source.ActionsRole, usual, p.Options), func(name string) bool { return aboutAction.MatchString(source.Plain(name)) })
	if len(others) > 0 {
		all := source.ListSetting("actions", slices.Concat(usual, others))
		p.Note("actions", "left out, though named like them: %s; to take them, set %s", source.Listed(others), all).
			Doubt(p.Record, all, source.ListSetting("actions", usual))
	}
	return usual
}

// usualSuccessors pairs each usual observation with its successor by name, since their orders may differ.
func (h *Header) usualSuccessors(observations []string, o *source.Options) (paired []string) {
	successors := map[string]string{}
	usual := h.usual(source.NextRole, o)
	for _, name := range slices.Backward(slices.Concat(usual, h.alike(source.NextRole, usual, o))) {
		_, rest := source.SplitUsual(source.NextRole, name)
		successors[rest] = name
	}
	for _, name := range observations {
		_, own := source.SplitUsual(source.ObservationsRole, name)
		next, found := successors[own]
		if !found {
			return nil
		}
		paired = append(paired, next)
	}
	return paired
}
