package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/internal/suggest"
)

// A role is what a column is for: its key under "data.", and the names that people give it.
type role struct {
	key   string
	names []string
}

var (
	observationsRole = role{"observations", strings.Fields("observations observation obs states state")}
	actionsRole      = role{"actions", strings.Fields("actions action acts act")}
	rewardsRole      = role{"rewards", strings.Fields("rewards reward rews rew")}
	nextRole         = role{"next_observations", strings.Fields(
		"next_observations next_observation next_obs next_states next_state observations_next obs_next obs2 new_obs")}
	terminalsRole = role{"terminals", strings.Fields("terminals terminal terminations terminated termination terminateds is_terminal dones done")}
	timeoutsRole  = role{"timeouts", strings.Fields("timeouts timeout truncations truncated truncation truncateds")}
	episodeRole   = role{"episode", strings.Fields("episode episode_id episode_ids episode_index")}
)

// maxNesting limits groups within an observation, and so ends cycles of links.
const maxNesting = 16

// A finder finds columns in one group of a store. It keeps its first error, and then finds nothing.
type finder struct {
	store
	group   string   // with its final slash, or empty for the root
	names   []string // in the group
	skipped []string // parts that were passed over as text or encoded images
	images  []string // and as arrays of pixels
	steps   int      // if above 1, the arrays have this second axis of rows
	agents  int      // if above 1, a reward or a flag may have a number for each
	err     error
}

func newFinder(s store, group string) *finder {
	f := &finder{store: s}
	if f.names, f.err = s.List(group); group != "" {
		f.group = group + "/"
	}
	return f
}

func (f *finder) has(name string) bool { return slices.Contains(f.names, name) }

func (f *finder) kind(name string) (kind hdf5.Kind) {
	if f.err == nil {
		kind, f.err = f.Kind(f.group + name)
	}
	return kind
}

func (f *finder) text(name, attribute string) (value string) {
	if f.err == nil {
		value, f.err = f.Text(f.group+name, attribute)
	}
	return value
}

func (f *finder) children(group string) (names []string) {
	if group == "" {
		return f.names
	}
	if f.err == nil {
		names, f.err = f.List(f.group + group)
	}
	// Sorted keys are the order in which Gymnasium flattens a dictionary; a tuple's go by number.
	slices.SortStableFunc(names, func(a, b string) int {
		i, _ := numberAfter("_index_", a)
		j, _ := numberAfter("_index_", b)
		return i - j
	})
	return names
}

func numberAfter(prefix, name string) (int, bool) {
	digits, found := strings.CutPrefix(name, prefix)
	n, err := strconv.ParseUint(digits, 10, 31)
	if !found || err != nil {
		return 0, false
	}
	return int(n), true
}

// usual returns the first of a role's names that the group has, in any case, or "".
func (f *finder) usual(r role) string {
	for _, want := range r.names {
		if f.has(want) {
			return want
		}
		if i := slices.IndexFunc(f.names, func(name string) bool { return plain(name) == want }); i >= 0 {
			return f.names[i]
		}
	}
	return ""
}

// plain gives "Episode ID" and "episode-id" the same spelling.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' {
			return '_'
		}
		return r
	}, strings.ToLower(name))
}

func (f *finder) open(name string) *array {
	if f.err != nil {
		return nil
	}
	a, err := f.array(f.group + name)
	if f.err = err; err != nil {
		return nil
	}
	a.name = name
	return a
}

// single finds a column with one number a row: the chosen one, or else the usual one, or nil.
func (f *finder) single(r role, chosen string) *array {
	name := cmp.Or(chosen, f.usual(r))
	if name == "" || chosen == none {
		return nil
	}
	if f.kind(name) != hdf5.Dataset {
		f.unknown(r, name, f.names)
	}
	a := f.open(name)
	if a != nil && (len(a.shape) == 0 || a.width() != 1 && a.width() != f.steps && (a.width() != f.agents || r.key == episodeRole.key)) {
		f.err = refusal(name, "has the shape %v, but should have one number a row; name another column with data.%s=NAME, or none; "+
			"if its second axis is agents, set data.agents to their number", a.shape, r.key)
		return nil
	}
	return a
}

func (f *finder) unknown(r role, name string, known []string) {
	if f.err == nil {
		f.err = fmt.Errorf("data.%s: %s%w", r.key, f.group, suggest.Unknown("column", name, known))
	}
}

// parts finds the arrays of an observation or an action. Home is the array or the group that
// holds it by default. A chosen name is looked for in that group first, and then beside it.
func (f *finder) parts(r role, home string, chosen []string) (arrays []*array) {
	inside := ""
	if home != "" && f.kind(home) == hdf5.Group {
		inside = home + "/"
	}
	if len(chosen) == 0 && home != "" {
		arrays = f.leaves(home, 0)
	}
	for _, pattern := range chosen {
		var names []string
		if inside != "" {
			names = f.matching(inside + pattern)
		}
		if len(names) == 0 {
			names = f.matching(pattern)
		}
		if len(names) == 0 {
			known := f.names
			if inside != "" {
				known = slices.Concat(f.children(home), known)
			}
			f.unknown(r, pattern, known)
		}
		for _, name := range names {
			arrays = append(arrays, f.leaves(name, 0)...)
		}
	}
	if f.err != nil {
		return nil
	}
	_, isCSV := f.store.(*csvStore)
	for _, a := range arrays {
		if len(arrays) > 1 || isCSV || strings.Contains(a.name, "/") && inside != "" {
			a.part = strings.TrimPrefix(a.name, inside)
		} else if json.Unmarshal([]byte(f.text(a.name, partsAttribute)), &a.labels) != nil || a.labels.Validate(a.width()) != nil || len(a.labels) == 0 {
			a.labels = nil // there are none, or the array was changed since
		}
	}
	return arrays
}

// matching returns the paths that a pattern stands for. Only its last name may have stars.
func (f *finder) matching(pattern string) (paths []string) {
	if f.kind(pattern) != hdf5.Missing {
		return []string{pattern}
	}
	dir := pattern[:strings.LastIndex(pattern, "/")+1]
	group := strings.TrimSuffix(dir, "/")
	if group != "" && f.kind(group) != hdf5.Group {
		return nil
	}
	for _, name := range f.children(group) {
		if matches(pattern[len(dir):], name) {
			paths = append(paths, dir+name)
		}
	}
	return paths
}

// matches is a glob in which only * is special, since names such as "q[0]" are common.
func matches(pattern, name string) bool {
	pieces := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(name, pieces[0])
	if len(pieces) == 1 {
		return name == pattern
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// leaves returns the array at a path, or those below the group there, without images and text.
func (f *finder) leaves(name string, depth int) (arrays []*array) {
	if f.kind(name) != hdf5.Group {
		a := f.open(name)
		switch {
		case depth > 0 && errors.Is(f.err, hdf5.ErrNotNumbers):
			f.skipped, f.err = append(f.skipped, name), nil
		case depth > 0 && a != nil && len(a.shape) >= 4:
			f.images = append(f.images, name)
		case a != nil:
			return []*array{a}
		}
		return nil
	}
	if depth == maxNesting {
		f.err = refusal(name, "groups nest more than %d deep, or link to themselves; choose the parts by name", maxNesting)
	}
	for _, child := range f.children(name) {
		if arrays = append(arrays, f.leaves(name+"/"+child, depth+1)...); len(arrays) > maxParts {
			f.err = refusal(name, "has more than %d parts; choose some by name", maxParts)
		}
	}
	return arrays
}

// successors finds the stored twin of each part of an observation, or none if one has no twin.
func (f *finder) successors(observations []*array, home string, chosen []string) (arrays []*array) {
	nextHome := f.usual(nextRole)
	switch {
	case slices.Equal(chosen, []string{none}):
		return nil
	case len(chosen) > 0:
		return f.parts(nextRole, nextHome, chosen)
	}
	for _, a := range observations {
		twins := []string{"next_" + a.name, a.name + "_next"}
		if rest, found := strings.CutPrefix(a.name+"/", home+"/"); found && nextHome != "" {
			twins = []string{strings.TrimSuffix(nextHome+"/"+rest, "/")}
		}
		i := slices.IndexFunc(twins, func(name string) bool { return f.kind(name) == hdf5.Dataset })
		if i < 0 {
			return nil
		}
		arrays = append(arrays, f.open(twins[i]))
	}
	return arrays
}

// segment finds the columns of a flat table or of one episode.
func (f *finder) segment(o *Options, home string) segment {
	g := segment{name: strings.TrimSuffix(f.group, "/")}
	g.observations = f.parts(observationsRole, home, o.Observations)
	g.next = f.successors(g.observations, home, o.NextObservations)
	g.actions = f.parts(actionsRole, f.usual(actionsRole), o.Actions)
	g.rewards = f.single(rewardsRole, o.Rewards)
	g.timeouts = f.single(timeoutsRole, o.Timeouts)
	terminals := o.Terminals
	if terminals == asTimeouts {
		terminals = ""
	}
	if g.timeouts == nil || g.timeouts.name != cmp.Or(terminals, f.usual(terminalsRole)) {
		g.terminals = f.single(terminalsRole, terminals)
	}
	return g
}

// scalar returns the value of an array that holds one number, and whether there is such an array.
func (f *finder) scalar(name string) (value float64, found bool) {
	if f.kind(name) != hdf5.Dataset {
		return 0, false
	}
	if a := f.open(name); a != nil && a.rows()*a.width() == 1 {
		f.err = a.each(func(_ int, x float64) { value = x })
		return value, f.err == nil
	}
	return 0, false
}

// numbered returns the names that are a prefix and a number, in the order of the numbers.
func numbered(prefix string, names []string) (found []string) {
	for _, name := range names {
		if _, ok := numberAfter(prefix, name); ok {
			found = append(found, name)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return found
}

// listed returns the first few names, for a message.
func listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}
