package data

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

var (
	envRole    = role{"env_id", strings.Fields("env_id env_ids env_index env_idx env")}
	startsRole = role{"starts", strings.Fields("episode_starts episode_start is_first first firsts is_init new_episode")}
	lastsRole  = role{"timeouts", strings.Fields("is_last episode_end end_of_episode")}
	trialRole  = role{"episode", strings.Fields(
		"episodes episode_number episode_num episode_idx eps_id ep_id ep trial trial_id traj_id trajectory_id trajectory rollout_id")}
	// Counters come before clocks, whose gaps and restarts mean less.
	counterNames = strings.Fields("step steps step_index step_idx step_id episode_step timestep timesteps time_step frame_index")
	stepRole     = role{"step", slices.Concat(counterNames, strings.Fields("timestamp timestamps datetime date_time time t date"))}
)

// hints are the columns that may say how a flat table's rows belong together. Unless the user
// names one, it counts only if its values bear out its name, and may hold anything.
type hints struct {
	env, step, starts, lasts, trial *array
	suspect                         *array // is named like an ending, where nothing else marks any
}

func (h *hints) all() []*array {
	return slices.DeleteFunc([]*array{h.env, h.step, h.starts, h.lasts, h.trial, h.suspect}, func(a *array) bool { return a == nil })
}

// findHints completes a flat table's segment.
func (f *finder) findHints(g *segment, o *Options) {
	h := &g.hints
	h.env, h.step, h.starts = f.hint(envRole, o.EnvID, o), f.hint(stepRole, o.Step, o), f.hint(startsRole, o.Starts, o)
	if o.Timeouts == "" {
		h.lasts = f.hint(lastsRole, "", o)
	}
	if o.Episode == "" && g.episode == nil {
		h.trial = f.hint(trialRole, "", o)
	}
	marked := cmp.Or(g.terminals, g.timeouts, g.episode, g.ends) != nil
	if marked || cmp.Or(o.Terminals, o.Timeouts, o.Episode, o.Starts) != "" || o.EpisodeLength > 0 {
		return
	}
	unused := f.unused(g)
	if i := slices.IndexFunc(unused, suggestsEndings); i >= 0 {
		h.suspect = f.optional(unused[i])
	}
}

var (
	endingWords  = regexp.MustCompile(`(^|[^a-z])(is)?(dones?|termina|trunc|episode|reset|trial)`)
	summaryWords = regexp.MustCompile(`return|reward|len|total|cost|score`)
)

func suggestsEndings(name string) bool {
	return endingWords.MatchString(plain(name)) && !summaryWords.MatchString(plain(name))
}

// hint finds the chosen column, which must be sound, or else tries the usual one.
func (f *finder) hint(r role, chosen string, o *Options) *array {
	if chosen != "" {
		return f.single(r, chosen)
	}
	if name := f.usual(r); name != "" && o.repairs() {
		return f.optional(name)
	}
	return nil
}

// optional opens an array that nothing depends on, or returns nil.
func (f *finder) optional(name string) *array {
	trial := *f
	if trial.kind(name) != hdf5.Dataset {
		return nil
	}
	return trial.open(name)
}

// unused returns the names in the group that nothing in the segment comes from.
func (f *finder) unused(g *segment) []string {
	used := map[string]bool{}
	for _, a := range slices.Concat(g.observations, g.next, g.actions, g.hints.all(), []*array{g.rewards, g.terminals, g.timeouts, g.episode, g.ends}) {
		if a != nil {
			top, _, _ := strings.Cut(a.name, "/")
			used[plain(a.name)], used[plain(top)] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return used[plain(name)] })
}

// noteUnused warns of columns of numbers that are left out, where the user has not chosen the observations.
func (p *plan) noteUnused(o *Options, isNumbers func(name string) bool) {
	if len(o.Observations) > 0 {
		return
	}
	var declined []string
	for chosen, r := range map[*string]role{
		&o.Rewards: rewardsRole, &o.Terminals: terminalsRole, &o.Timeouts: timeoutsRole, &o.Episode: episodeRole,
		&o.Starts: startsRole, &o.Step: stepRole, &o.EnvID: envRole,
	} {
		if *chosen != "" {
			declined = append(declined, r.names...)
		}
	}
	names := slices.DeleteFunc(slices.Clone(p.unused), func(name string) bool {
		next, _ := splitUsual(nextRole, name)
		return slices.Contains(declined, plain(name)) || next != "" && len(o.NextObservations) > 0 || !isNumbers(name)
	})
	if len(names) > 0 {
		p.note("", "columns are not used: %s; to choose the observations, set data.observations=[NAME,...]", listed(names))
	}
}

// checkLeaks doubts an observation that has the step's own action or outcome in it.
func (p *plan) checkLeaks(g *segment) {
	if p.options.BadColumns == keep {
		return
	}
	later := map[string]string{}
	for what, arrays := range map[string][]*array{
		"the action": g.actions, "the reward": {g.rewards}, "the next observation": g.next, "the terminal flag": {g.terminals},
	} {
		for _, a := range arrays {
			if a != nil {
				later[plain(a.name)] = max(later[plain(a.name)], what)
			}
		}
	}
	isLater := func(a *array) bool { return later[plain(a.name)] != "" }
	if i := slices.IndexFunc(g.observations, isLater); i >= 0 {
		name := g.observations[i].name
		remedy, advice := observationsWithout(g.observations, isLater)
		p.note(name, "is an observation and also %s, which a policy cannot know before it acts; %s", later[plain(name)], advice).
			doubt(p.record, remedy, keepColumns)
	}
}

// observationsWithout returns the setting that leaves some arrays out, if any others remain, and advice that offers it.
func observationsWithout(arrays []*array, leave func(*array) bool) (setting, advice string) {
	var names []string
	for _, a := range arrays {
		if !leave(a) {
			names = append(names, a.name)
		}
	}
	if names == nil {
		return "", "name other columns with data.observations"
	}
	setting = listSetting("observations", names)
	return setting, "leave it out with " + setting
}
