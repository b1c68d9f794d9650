package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/suggest"
)

// A layer is what one level of the file says about the runs below it. The whole file, a task and
// an algorithm are each one.
type layer struct {
	set   config.Settings
	grid  config.Settings // Each holds the list of a key's values.
	seeds config.Settings
}

type algoEntry struct {
	layer
	name, place string
	algo        string // Where it differs from the name.
	dropped     bool
}

type taskEntry struct {
	layer
	manifest.Task
	place string
	algos []algoEntry
}

type sweepFile struct {
	layer
	path  string
	tasks []taskEntry
	algos []algoEntry
	slurm slurmBlock
	data  config.Settings // Each path that a task names.
}

// fields maps each key of a mapping to the function that reads its value.
type fields map[string]func(key, value *yaml.Node) error

func readFile(path string) (*sweepFile, error) {
	top, err := config.ReadYAML(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w; name a sweep file", path, cause.Err)
	} else if err != nil {
		return nil, err
	}
	f := &sweepFile{path: path, slurm: slurmBlock{runsPerJob: 1}}
	known := f.layerFields(&f.layer)
	known["tasks"] = f.readTasks
	known["algos"] = func(_, value *yaml.Node) error { return f.readAlgos(value, &f.algos) }
	known["slurm"] = f.readSlurm
	err = f.each(top, "a sweep file", func(key, value *yaml.Node) error {
		if strings.HasPrefix(key.Value, "x-") {
			return nil
		}
		return f.readField(known, key, value)
	})
	if err == nil && len(f.tasks) == 0 {
		err = f.errorAt(top, "the sweep has no tasks; add a line such as tasks: [{data: hopper.hdf5, env: Hopper-v5}]")
	}
	return f, err
}

func (f *sweepFile) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", f.path, node.Line) }

func (f *sweepFile) errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s: %w", f.place(node), fmt.Errorf(format, args...))
}

// each visits the pairs of a mapping. A missing value is an empty one.
func (f *sweepFile) each(node *yaml.Node, what string, visit func(key, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode && node.ShortTag() != "!!null" {
		return f.errorAt(node, `%s takes entries of the form "key: value"`, what)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if err := visit(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (f *sweepFile) readFields(node *yaml.Node, what string, known fields) error {
	return f.each(node, what, func(key, value *yaml.Node) error { return f.readField(known, key, value) })
}

func (f *sweepFile) readField(known fields, key, value *yaml.Node) error {
	if read := known[key.Value]; read != nil {
		return read(key, value)
	}
	names := slices.Sorted(maps.Keys(known))
	return f.errorAt(key, "%w (the keys here are %s)", suggest.Unknown("key", key.Value, names), strings.Join(names, ", "))
}

// settings reads one pair as settings, of which a nested mapping gives several.
func (f *sweepFile) settings(key, value *yaml.Node) (config.Settings, error) {
	return config.FromNode(f.path, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}})
}

// setting reads a pair whose value is a scalar or a list.
func (f *sweepFile) setting(key, value *yaml.Node) (config.Setting, error) {
	if value.Kind == yaml.MappingNode || value.ShortTag() == "!!null" {
		return config.Setting{}, f.errorAt(key, "%s needs a plain value", key.Value)
	}
	settings, err := f.settings(key, value)
	if err != nil {
		return config.Setting{}, err
	}
	return settings[0], nil
}

// into returns a reader that stores a plain value where pointer points.
func (f *sweepFile) into(pointer any) func(key, value *yaml.Node) error {
	return func(key, value *yaml.Node) error {
		setting, err := f.setting(key, value)
		if err != nil {
			return err
		}
		return setting.Decode(pointer)
	}
}

func (f *sweepFile) layerFields(l *layer) fields {
	return fields{
		"steps": func(key, value *yaml.Node) error {
			steps, err := f.setting(key, value)
			return errors.Join(err, l.add(steps))
		},
		"set": func(_, value *yaml.Node) error {
			settings, err := config.FromNode(f.path, value)
			return errors.Join(err, l.add(settings...))
		},
		"seeds": func(key, value *yaml.Node) error {
			if value.Kind != yaml.SequenceNode || len(value.Content) == 0 {
				return f.errorAt(key, "seeds takes a list of at least one seed, such as [0, 1, 2]")
			}
			seeds, err := f.setting(key, value)
			seeds.Key = "seed"
			l.seeds = seeds.Items()
			return err
		},
		"grid": func(key, value *yaml.Node) (err error) {
			if l.grid, err = config.FromNode(f.path, value); err != nil {
				return err
			}
			if len(l.grid) == 0 {
				return f.errorAt(key, "the grid is empty; give it values, as in {discount: [0.9, 0.99]}, or remove it")
			}
			for _, axis := range l.grid {
				if len(axis.Items()) == 0 {
					return fmt.Errorf("%s: the grid of %s is empty; give it at least one value", axis.Place, axis.Key)
				}
				if err := checkKey(axis); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (l *layer) add(settings ...config.Setting) error {
	for _, setting := range settings {
		if first, repeated := l.set.Last(setting.Key); repeated {
			return fmt.Errorf("%s: %s is already set at %s; keep one", setting.Place, setting.Key, first.Place)
		}
		if err := checkKey(setting); err != nil {
			return err
		}
		l.set = append(l.set, setting)
	}
	return nil
}

// checkKey refuses the keys that would make a run's name or its row in the report untrue.
func checkKey(setting config.Setting) error {
	switch setting.Key {
	case "seed":
		return fmt.Errorf("%s: seed is not a setting here; list seeds as in seeds: [0, 1, 2]", setting.Place)
	case "data", "env":
		return fmt.Errorf("%s: %s is not a setting here; give it in an entry of tasks", setting.Place, setting.Key)
	}
	return nil
}

func (f *sweepFile) readAlgos(node *yaml.Node, algos *[]algoEntry) error {
	if node.Kind == yaml.SequenceNode {
		for _, name := range node.Content {
			if name.Kind != yaml.ScalarNode {
				return f.errorAt(name, `a list of algos takes only names; to give settings, write "name: {...}" without the dash`)
			}
			if slices.ContainsFunc(*algos, func(a algoEntry) bool { return a.name == name.Value }) {
				return f.errorAt(name, "%s is listed twice; keep one", name.Value)
			}
			*algos = append(*algos, algoEntry{name: name.Value, place: f.place(name)})
		}
		return nil
	}
	return f.each(node, "algos", func(name, body *yaml.Node) error {
		a := algoEntry{name: name.Value, place: f.place(name)}
		defer func() { *algos = append(*algos, a) }()
		if a.dropped = body.ShortTag() == "!!bool" && strings.EqualFold(body.Value, "false"); a.dropped {
			return nil
		}
		known := f.layerFields(&a.layer)
		known["algo"] = f.into(&a.algo)
		return f.each(body, name.Value, func(key, value *yaml.Node) error {
			// Any other key is a setting, unless it looks like a slip for one of these.
			for field := range known {
				if key.Value[0] == field[0] && levenshtein.ComputeDistance(key.Value, field) <= len(field)/2 {
					return f.readField(known, key, value)
				}
			}
			settings, err := f.settings(key, value)
			return errors.Join(err, a.add(settings...))
		})
	})
}

func (f *sweepFile) readTasks(key, list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return f.errorAt(key, "tasks takes a list of at least one task, such as [{data: hopper.hdf5, env: Hopper-v5}]")
	}
	for _, node := range list.Content {
		task, err := f.readTask(node)
		if err != nil {
			return err
		}
		for _, other := range f.tasks {
			if other.Name == task.Name {
				return f.errorAt(node, "this task and the one at %s are both named %q, so their runs would be too; give one another name", other.place, task.Name)
			}
		}
		f.tasks = append(f.tasks, task)
	}
	return nil
}

func (f *sweepFile) readTask(node *yaml.Node) (taskEntry, error) {
	t := taskEntry{place: f.place(node)}
	var paths []string
	var env string
	known := f.layerFields(&t.layer)
	known["name"] = f.into(&t.Name)
	known["algos"] = func(_, value *yaml.Node) error { return f.readAlgos(value, &t.algos) }
	known["env"] = func(key, value *yaml.Node) error {
		err := f.into(&env)(key, value)
		t.set = append(t.set, config.New("env", env, f.place(key)))
		return err
	}
	known["data"] = func(key, value *yaml.Node) (err error) {
		paths, err = f.readPaths(key, value)
		t.set = append(t.set, config.New("data", paths, f.place(key)))
		return err
	}
	known["score"] = func(key, value *yaml.Node) error {
		var low, high *float64
		if err := f.readFields(value, "score", fields{"min": f.into(&low), "max": f.into(&high)}); err != nil {
			return err
		}
		if low == nil || high == nil || *low >= *high {
			return f.errorAt(key, "score needs a min and a greater max, as in {min: -20, max: 3234}")
		}
		t.Score = &manifest.Range{Min: *low, Max: *high}
		return nil
	}
	if err := f.readFields(node, "a task", known); err != nil {
		return t, err
	}
	if len(paths) == 0 && env == "" {
		return t, f.errorAt(node, "the task has neither data nor env; give it at least one")
	}
	if t.Name == "" {
		t.Name = manifest.TaskName(paths, env)
	}
	return t, nil
}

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
