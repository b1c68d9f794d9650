package sweep

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/experiment/halving"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
)

// maxRounds is far more than any budget has room for.
const maxRounds = 20

var defaultHalving = halving.Schedule{Rounds: 3, Factor: 3}

// searchBlock is the search of an algorithm's entry.
type searchBlock struct {
	place      string
	trials     int
	seed       uint64
	dimensions []dimension
	schedule   halving.Schedule
	judge      string          // Empty leaves it to the task.
	selecting  config.Settings // The keys of forage select.
	freshSeeds config.Settings // Nil for the default.
}

func (f *sweepFile) readSearch(key, node *yaml.Node) (*searchBlock, error) {
	s := &searchBlock{place: f.place(key), schedule: halving.Schedule{Rounds: 1}}
	known := fields{
		"trials":  f.intoRange(&s.trials, 1, maxRuns),
		"seed":    f.into(&s.seed),
		"halving": func(key, value *yaml.Node) error { return f.readHalving(key, value, &s.schedule) },
		"judge": func(key, value *yaml.Node) error {
			if s.judge = value.Value; s.judge != manifest.ByEvaluation && s.judge != manifest.BySelect {
				return f.errorAt(key, "judge is %s or %s", manifest.ByEvaluation, manifest.BySelect)
			}
			return nil
		},
		"select": func(_, value *yaml.Node) (err error) {
			s.selecting, err = config.FromNode(f.path, value)
			return err
		},
		"fresh_seeds": func(key, value *yaml.Node) error {
			if value.Kind != yaml.SequenceNode {
				return f.errorAt(key, "fresh_seeds takes a list of seeds, such as [10, 11, 12], or [] for none")
			}
			seeds, err := f.setting(key, value)
			seeds.Key = "seed"
			s.freshSeeds = seeds.Items()
			return err
		},
	}
	err := f.each(node, "search", func(key, value *yaml.Node) error {
		if known[key.Value] != nil || value.Kind == yaml.ScalarNode {
			return f.readField(known, key, value)
		}
		d, err := f.readDimension(key, value)
		s.dimensions = append(s.dimensions, d)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case s.trials == 0:
		return nil, f.errorAt(key, "the search needs a number of trials, as in trials: 20")
	case len(s.dimensions) == 0:
		return nil, f.errorAt(key, "the search has no key to draw; add one, as in learning_rate: {log: [1e-4, 1e-2]}")
	}
	return s, nil
}

func (f *sweepFile) readHalving(key, value *yaml.Node, schedule *halving.Schedule) error {
	if value.Kind == yaml.MappingNode {
		*schedule = defaultHalving
		return f.readFields(value, "halving", fields{
			"rounds": f.intoRange(&schedule.Rounds, 1, maxRounds),
			"factor": f.intoRange(&schedule.Factor, 2, maxRuns),
		})
	}
	if value.ShortTag() != "!!bool" {
		return f.errorAt(key, "halving is true, false, or as in {rounds: 3, factor: 3}")
	}
	if strings.EqualFold(value.Value, "true") {
		*schedule = defaultHalving
	}
	return nil
}

// unsearchable lists the keys, and sections of keys, that would change what trials are judged on or for how long they train.
var unsearchable = []string{"data", "env", "eval", "steps"}

func (f *sweepFile) readDimension(key, node *yaml.Node) (dimension, error) {
	d := dimension{key: key.Value, place: f.place(key)}
	if section, _, _ := strings.Cut(d.key, "."); slices.Contains(unsearchable, section) {
		return d, f.errorAt(key, "%s cannot be searched, as the trials could not be compared; give it a grid, which makes a search for each value", d.key)
	}
	const forms = "{log: [low, high]}, {uniform: [low, high]} or {choice: [a, b]}"
	if node.Kind != yaml.MappingNode || len(node.Content) != 2 {
		return d, f.errorAt(key, "%s needs one of %s", d.key, forms)
	}
	name, list := node.Content[0], node.Content[1]
	d.draw = name.Value
	if draws := []string{manifest.Log, manifest.Uniform, manifest.Choice}; !slices.Contains(draws, d.draw) {
		// No nearest name is offered: that of other tools' "loguniform" is the wrong one.
		return d, f.errorAt(name, "%s needs one of %s, not %q", d.key, forms, d.draw)
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return d, f.errorAt(name, "%s needs one of %s", d.key, forms)
	}
	values, err := f.setting(key, list)
	if err != nil {
		return d, err
	}
	if d.draw == manifest.Choice {
		d.choices = values.Items()
		return d, nil
	}
	var bounds []float64
	switch err := values.Decode(&bounds); {
	case err != nil:
		return d, err
	case len(bounds) != 2 || bounds[0] >= bounds[1]:
		return d, f.errorAt(name, "%s needs a low and a greater high, as in {%s: [0.1, 10]}", d.key, d.draw)
	case d.draw == manifest.Log && bounds[0] <= 0:
		return d, f.errorAt(name, "%s cannot be drawn on a log scale from %g; start above 0", d.key, bounds[0])
	}
	d.low, d.high = bounds[0], bounds[1]
	return d, nil
}
