package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/internal/alike"
	"github.com/forage-rl/forage/internal/config"
)

// maxDepth keeps a home folder that is named by mistake from being searched to its end.
const maxDepth = 5

// List returns the runs of a sweep's folder, of one run's folder, or of any folder with runs below it.
//
// Without a sweep's manifest, runs with the same data, environment and environment options share a
// task. A group is an algorithm, split by each training setting that differs within a task.
func List(dir string) (*Manifest, error) {
	if m, err := Read(dir); !errors.Is(err, ErrNotSweep) {
		return m, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("%s: %w; name the folder of a sweep or a run", dir, errors.Unwrap(err))
	}
	m := &Manifest{Dir: dir}
	infos := m.search(".", 0)
	if len(infos) == 0 {
		return nil, fmt.Errorf("%s holds no runs; name a folder that was given to --out", dir)
	}
	if m.Runs[0].Folder == "." {
		if _, err := rundir.Read(dir); err != nil {
			return nil, err
		}
		m.Command = infos[0].Command
	}
	for i, settings := range alike.Settings(infos) {
		infos[i].Settings = settings
	}
	m.nameTasks(infos)
	m.nameGroups(infos)
	return m, nil
}

// search adds the runs at and below folder, and returns their records.
func (m *Manifest) search(folder string, depth int) (infos []*rundir.Info) {
	path := filepath.Join(m.Dir, folder)
	info, err := rundir.Read(path)
	if err != nil && !errors.Is(err, rundir.ErrNotRun) && !errors.Is(err, os.ErrPermission) {
		info = &rundir.Info{Algo: "unreadable", Env: "unreadable"} // Its State gives the cause.
	}
	if info != nil {
		m.Runs = append(m.Runs, Run{Folder: folder, Algo: info.Algo, Seed: info.Seed, Steps: info.TargetSteps})
		return []*rundir.Info{info}
	}
	entries, _ := os.ReadDir(path) // What cannot be listed has no runs to show.
	for _, entry := range entries {
		if depth < maxDepth && !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			// A link is followed only to a run, so that a loop of links cannot repeat one.
			next := depth + 1
			if !entry.IsDir() {
				next = maxDepth
			}
			infos = append(infos, m.search(filepath.Join(folder, entry.Name()), next)...)
		}
	}
	return infos
}

// TaskName returns the name of a task that was given none: that of its data, or else its environment.
func TaskName(data []string, env string) string {
	names := make([]string, len(data))
	for i, path := range data {
		name := filepath.Base(path)
		names[i] = cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
	}
	return cmp.Or(strings.Join(names, "+"), env)
}

func (m *Manifest) nameTasks(infos []*rundir.Info) {
	names := map[string]string{} // By what identifies the task.
	for i, info := range infos {
		var paths []string
		id := alike.Environment(info.Env, info.Settings)
		for _, file := range info.Data {
			paths, id = append(paths, file.Path), id+" "+file.Hash
		}
		if names[id] == "" {
			base := TaskName(paths, info.Env)
			name := base
			for n := 2; slices.ContainsFunc(m.Tasks, func(t Task) bool { return t.Name == name }); n++ {
				name = fmt.Sprintf("%s (%d)", base, n)
			}
			names[id] = name
			m.Tasks = append(m.Tasks, Task{Name: name})
		}
		m.Runs[i].Task = names[id]
	}
}

func (m *Manifest) nameGroups(infos []*rundir.Info) {
	first := map[[2]string]*rundir.Info{}
	varied := map[string]map[string]bool{} // By algorithm.
	for i, info := range infos {
		cell := [2]string{m.Runs[i].Task, info.Algo}
		first[cell] = cmp.Or(first[cell], info)
		if varied[info.Algo] == nil {
			varied[info.Algo] = map[string]bool{}
		}
		for _, change := range config.Diff(first[cell].Settings, info.Settings) {
			if splitsGroups(change.Key) {
				varied[info.Algo][change.Key] = true
			}
		}
	}
	for i, info := range infos {
		if varied[info.Algo]["steps"] {
			delete(varied[info.Algo], "schedule_steps") // It follows steps unless it is set.
		}
		label := info.Algo
		for _, key := range slices.Sorted(maps.Keys(varied[info.Algo])) {
			if value, has := info.Settings[key]; has {
				label += " " + key + "=" + config.Format(value)
			}
		}
		m.Runs[i].Group = label
	}
}

// splitsGroups reports whether runs that differ in key are more than repeats of each other.
func splitsGroups(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return !slices.Contains([]string{"seed", "device", "threads", "data", "env", "eval", "log", "checkpoint"}, section)
}
