package sweep

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// pathKeys returns the keys, beside the data, that name files for an algorithm on a task, each with its pattern.
func pathKeys(algorithm agent.Algorithm, task taskEntry) map[string]string {
	c := agent.NewConfig(algorithm)
	sections := []config.Section{{Struct: c}, {Struct: c.Learner}, {Prefix: "data.", Struct: &c.DataOptions}}
	if env, has := task.set.Last("env"); has {
		// Configuring the run tells of an environment that does not exist.
		if options, err := registry.Options(env.Text()); err == nil {
			sections = append(sections, config.Section{Prefix: "env.", Struct: options})
		}
	}
	keys := map[string]string{}
	for _, section := range sections {
		maps.Copy(keys, config.Bind(section).Paths())
	}
	delete(keys, "data")
	return keys
}

var seatSuffix = regexp.MustCompile(`#\d+$`)

// readPaths returns absolute paths, so that a run does not depend on where it is started.
func (f *sweepFile) readPaths(key, value *yaml.Node) (paths []string, err error) {
	setting, err := f.setting(key, value)
	if err != nil {
		return nil, err
	}
	for _, item := range setting.Items() {
		var path string
		if err := item.Decode(&path); err != nil {
			return nil, err
		}
		if path == "" {
			return nil, fmt.Errorf("%s: data is empty; name a file", item.Place)
		}
		if path, err = f.locate(path); err != nil {
			return nil, err
		}
		paths, f.data = append(paths, path), append(f.data, config.New("data", path, item.Place))
	}
	return paths, nil
}

func checkExist(paths config.Settings) error {
	for _, path := range paths {
		if _, err := os.Stat(path.Text()); err != nil {
			return fmt.Errorf("%s: %s: %w; paths are relative to the sweep file", path.Place, path.Text(), errors.Unwrap(err))
		}
	}
	return nil
}

func (f *sweepFile) locate(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	// Links are resolved first, because ".." leads out of the folder that the file is really in.
	dir, err := filepath.Abs(filepath.Dir(f.path))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// locateSettings makes the paths in a run's settings absolute. It also returns a setting for each file that they name.
func (f *sweepFile) locateSettings(settings config.Settings, pathKeys map[string]string) (all, inputs config.Settings, err error) {
	seed, _ := settings.Last("seed")
	for _, key := range slices.Sorted(maps.Keys(pathKeys)) {
		setting, has := settings.Last(key)
		if !has || setting.Text() == "" {
			continue
		}
		var paths []string
		for _, item := range setting.Items() {
			path, err := f.locate(strings.ReplaceAll(item.Text(), "{seed}", seed.Text()))
			if err != nil {
				return nil, nil, err
			}
			file := path
			if !keypath.Exists(path, pathKeys[key]) {
				// Some layouts and clips have names of their own.
				if (strings.HasPrefix(key, "env.") || key == "data.layout") && !strings.ContainsAny(item.Text(), "./") {
					paths = append(paths, item.Text())
					continue
				}
				file = seatSuffix.ReplaceAllString(path, "")
			}
			paths, inputs = append(paths, path), append(inputs, config.New(key, file, item.Place))
		}
		var located any = paths
		if len(paths) == 1 {
			located = paths[0]
		}
		settings = append(settings, config.New(key, located, setting.Place))
	}
	// The cache is a folder that runs write to, so it is placed like those but is no input.
	if cache, has := settings.Last("model.cache"); has && cache.Text() != "" {
		path, err := f.locate(cache.Text())
		if err != nil {
			return nil, nil, err
		}
		settings = append(settings, config.New(cache.Key, path, cache.Place))
	}
	return settings, inputs, nil
}
