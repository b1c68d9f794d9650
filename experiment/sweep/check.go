package sweep

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	_ "github.com/forage-rl/forage/agent/callback" // for the key "callbacks"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
)

// pathKeys are the settings, beside a task's data, that name files.
var pathKeys = []string{"init", "validation.data", "model.from", "env.layout", "env.motion", "env.skeleton", "team.partners"}

var seatSuffix = regexp.MustCompile(`#\d+$`)

// planned is a run as the file describes it.
type planned struct {
	job
	place  string // Its task's.
	round  int    // The position of its seed.
	config *agent.Config
	values config.Values
	files  []rundir.DataFile
	inputs config.Settings // Those of pathKeys, one for each path.
	done   bool            // When the plan was loaded.
}

// configure checks the run's settings.
func (r *planned) configure(algorithm agent.Algorithm, settings config.Settings, file *sweepFile) (err error) {
	settings = settings.Renamed(algorithm.Aliases)
	seed, _ := settings.Last("seed")
	for _, key := range pathKeys {
		setting, has := settings.Last(key)
		if !has || setting.Text() == "" {
			continue
		}
		var paths []string
		for _, item := range setting.Items() {
			path, err := file.locate(strings.ReplaceAll(item.Text(), "{seed}", seed.Text()))
			if err != nil {
				return err
			}
			file := path
			if _, err := os.Stat(path); err != nil {
				// An environment has names of its own for some layouts and clips.
				if strings.HasPrefix(key, "env.") && !strings.ContainsAny(item.Text(), "./") {
					paths = append(paths, item.Text())
					continue
				}
				file = seatSuffix.ReplaceAllString(path, "")
			}
			paths, r.inputs = append(paths, path), append(r.inputs, config.New(key, file, item.Place))
		}
		var located any = paths
		if len(paths) == 1 {
			located = paths[0]
		}
		settings = append(settings, config.New(key, located, setting.Place))
	}
	// The cache is a folder that runs write to, so it is placed like those but is no input.
	if cache, has := settings.Last("model.cache"); has && cache.Text() != "" {
		path, err := file.locate(cache.Text())
		if err != nil {
			return err
		}
		settings = append(settings, config.New(cache.Key, path, cache.Place))
	}
	if r.config, err = agent.Configure(algorithm, settings); err != nil {
		return err
	}
	c := r.config
	r.values = c.Values()
	// Only what the file sets is passed on: a run that continues has its own defaults.
	given := config.Values{}
	for _, setting := range settings {
		given[setting.Key] = r.values[setting.Key]
	}
	r.Algo, r.Seed, r.Steps = c.Algorithm.Name, uint64(c.Seed), c.Steps
	r.Config, r.Threads, r.Device = string(given.YAML()), c.Threads, c.Device
	return nil
}

// checkData audits the data of each run. The seeds of a group share one audit.
func checkData(ctx context.Context, runs []*planned, warn func(string)) error {
	var cache agent.DataCache
	var files []rundir.DataFile
	for _, run := range runs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if run.round == 0 {
			inputs, err := run.config.Check(&cache)
			// A run that continues no longer needs the files that it began from.
			if err == nil && checkExist(run.inputs) == nil {
				err = inputs.Try(run.config)
			}
			if err != nil {
				return fmt.Errorf("%s: %s on %s: %w", run.place, run.Group, run.Task, err)
			}
			for _, warning := range inputs.Warnings {
				warn(warning)
			}
			files = inputs.Files
		}
		run.files = files
	}
	return nil
}

// compare returns the differences for which train would refuse to continue the recorded run. With
// again, there is one that train may allow but has to see, such as more episodes of evaluation.
func (r *planned) compare(info *rundir.Info) (changes []string, again bool) {
	if info.Algo != r.Algo {
		return []string{config.Change{Key: "the algorithm", Old: info.Algo, New: r.Algo}.String()}, false
	}
	if !slices.EqualFunc(info.Data, r.files, func(a, b rundir.DataFile) bool { return a.Hash == b.Hash }) {
		changes = append(changes, "the data has changed")
	}
	if info.CheckpointStep > r.Steps {
		changes = append(changes, fmt.Sprintf("it has %d steps, more than the %d asked for", info.CheckpointStep, r.Steps))
	}
	for _, change := range config.Diff(info.Settings, r.values) {
		section, _, _ := strings.Cut(change.Key, ".")
		switch {
		case change.Key == "schedule_steps" && r.config.ScheduleSteps == 0:
		case !r.config.Free(change.Key):
			changes = append(changes, change.String())
		case !slices.Contains(harmless, section) && !slices.Contains(harmless, change.Key):
			again = true
		}
	}
	return changes, again
}

// harmless lists the keys, and sections of keys, that mean nothing to a run once it has its steps.
var harmless = []string{"data", "steps", "device", "threads", "graphs", "log", "checkpoint", "eval.every"}

// finished reports whether the run in dir leaves train nothing to do.
func (r *planned) finished(dir string, info *rundir.Info) bool {
	policy, err := os.Stat(rundir.PolicyPath(dir))
	if _, again := r.compare(info); again || err != nil || !info.Reached(r.Steps) {
		return false
	}
	// These files have no hash in the record, so train judges any that is newer than the result.
	return !slices.ContainsFunc(r.inputs, func(input config.Setting) bool {
		file, err := os.Stat(input.Text())
		return err == nil && file.ModTime().After(policy.ModTime())
	})
}
