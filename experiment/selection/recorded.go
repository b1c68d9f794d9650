package selection

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
)

// RecordedData returns the data of the runs in some folders, and the options that they read it with.
// Given files take the place of theirs, and get their options if they are of the same format.
func RecordedData(folders, given []string) (files []string, options data.Options, err error) {
	options = data.DefaultOptions()
	runs := recordsIn(folders)
	if given == nil {
		switch {
		case len(runs) == 0:
			return nil, options, errors.New("no run here records its data; name it with --data")
		case slices.ContainsFunc(runs, func(r *rundir.Info) bool { return !slices.Equal(filesOf(r), filesOf(runs[0])) }):
			return nil, options, errors.New("the runs learned from different data; name one with --data")
		}
		given = filesOf(runs[0])
	}
	for _, part := range []func(string) string{absolute, filepath.Base, filepath.Ext} {
		alike := func(r *rundir.Info) bool {
			return slices.EqualFunc(filesOf(r), given, func(a, b string) bool { return part(a) == part(b) })
		}
		if i := slices.IndexFunc(runs, alike); i >= 0 {
			schema := config.Bind(config.Section{Prefix: "data.", Struct: &options})
			values := schema.Earlier()
			for key, value := range runs[i].Settings {
				if strings.HasPrefix(key, "data.") {
					values[key] = value
				}
			}
			err = schema.Apply(values.Settings("the recorded run"))
			break
		}
	}
	return given, options, err
}

// recordsIn returns those of the runs that learned from files. What cannot be read is left for [Candidates] to explain.
func recordsIn(folders []string) (runs []*rundir.Info) {
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			continue
		}
		m, err := manifest.List(folder)
		if err != nil {
			continue
		}
		for _, run := range m.Runs {
			if info, err := rundir.Read(m.Path(run)); err == nil && len(info.Data) > 0 && info.Data[0].Path != "" {
				runs = append(runs, info)
			}
		}
	}
	return runs
}

func filesOf(run *rundir.Info) (paths []string) {
	for _, file := range run.Data {
		paths = append(paths, file.Path)
	}
	return paths
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // With no working folder, nothing matches.
	return whole
}
