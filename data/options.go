package data

import (
	"fmt"
	"slices"
)

// Options are the keys under "data." on the command line. They apply to every file. The zero
// value reads a file as its layout defines; [DefaultOptions] spells that out.
type Options struct {
	Observations     []string `key:"observations" help:"columns or parts that make up an observation, in order; * matches any text"`
	Actions          []string `key:"actions" help:"columns or parts that make up an action, in order"`
	Rewards          string   `key:"rewards" help:"the reward column, or none"`
	NextObservations []string `key:"next_observations" help:"columns of the observation that followed, or none to take the next row"`
	Terminals        string   `key:"terminals" help:"the column that marks true endings; none; or timeouts, if its flags are only time limits"`
	Timeouts         string   `key:"timeouts" help:"the column that marks the end of a recording, or none"`
	Episode          string   `key:"episode" help:"a column whose value changes with each episode, or none"`
	Mask             string   `key:"mask" help:"take only this split of a robomimic file, or this split or layout of Overcooked trials"`
	Agents           int      `key:"agents" help:"the arrays' second axis is this many agents (0: as the file says)" min:"0"`

	EpisodeLength int    `key:"episode_length" help:"cut episodes after this many steps (0: never)" min:"0"`
	TimeLimit     int    `key:"time_limit" help:"a terminal at this step of an episode is a timeout (0: none is)" min:"0"`
	Jumps         string `key:"jumps" help:"whether to end an episode where the next row does not follow from it" choices:"keep|cut"`
	BadRows       string `key:"bad_rows" help:"whether to cut episodes around rows with non-finite or absurd values" choices:"keep|cut"`

	ActionType    string    `key:"action_type" help:"the kind of action" choices:"auto|discrete|continuous"`
	Choices       int       `key:"choices" help:"the number of discrete actions (0: as the file says, or the largest plus one)" min:"0"`
	ScaledActions []float64 `key:"scaled_actions" help:"actions are stored in [-1,1] and stand for [low,high], or for one such pair each"`
	ClipActions   []float64 `key:"clip_actions" help:"clip actions to [low,high], or to one such pair each"`

	Layout   string  `key:"layout" help:"Overcooked trials: the layout's name or file (empty: the one that they fit)" path:""`
	Dynamics string  `key:"dynamics" help:"Overcooked trials: the rules that they were played under" choices:"auto|old|new"`
	Shaping  float64 `key:"shaping" help:"Overcooked trials: the weight of shaped rewards, beside the sparse ones" min:"0"`

	Delimiter string `key:"delimiter" help:"CSV: what separates cells" choices:"auto|comma|semicolon|tab|pipe"`
	Decimal   string `key:"decimal" help:"CSV: the decimal mark" choices:"auto|point|comma"`
}

// Words that keys take in place of a column or a choice.
const (
	none       = "none"
	asTimeouts = "timeouts"
	auto       = "auto"
	keep       = "keep"
	cut        = "cut"
	discrete   = "discrete"
	continuous = "continuous"
)

// DefaultOptions returns the defaults, which mean the same as the zero value.
func DefaultOptions() Options {
	return Options{Jumps: keep, BadRows: keep, ActionType: auto, Delimiter: auto, Decimal: auto, Dynamics: auto}
}

// validate catches what a Go caller can get wrong. The command line checks the tags.
func (o *Options) validate() error {
	for _, key := range []struct {
		name, value string
		choices     []string
	}{
		{"jumps", o.Jumps, []string{keep, cut}},
		{"bad_rows", o.BadRows, []string{keep, cut}},
		{"action_type", o.ActionType, []string{auto, discrete, continuous}},
		{"delimiter", o.Delimiter, []string{auto, "comma", "semicolon", "tab", "pipe"}},
		{"dynamics", o.Dynamics, []string{auto, "old", "new"}},
		{"decimal", o.Decimal, []string{auto, "point", "comma"}},
	} {
		if key.value != "" && !slices.Contains(key.choices, key.value) {
			return fmt.Errorf("data.%s is %q, and must be one of %v", key.name, key.value, key.choices)
		}
	}
	if min(o.EpisodeLength, o.TimeLimit, o.Choices) < 0 {
		return fmt.Errorf("data.episode_length, data.time_limit and data.choices are %d, %d and %d, and cannot be negative",
			o.EpisodeLength, o.TimeLimit, o.Choices)
	}
	return nil
}
