package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/suggest"
)

// fields maps each key of a mapping to the function that reads its value.
type fields map[string]func(key, value *yaml.Node) error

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
	return f.errorAt(key, "unknown key %q%s (the keys here are %s)", key.Value, suggest.Hint(key.Value, names), strings.Join(names, ", "))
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

// intoRange is [sweepFile.into] for an integer with limits.
func (f *sweepFile) intoRange(n *int, least, most int) func(key, value *yaml.Node) error {
	return func(key, value *yaml.Node) error {
		switch err := f.into(n)(key, value); {
		case err != nil:
			return err
		case *n < least:
			return f.errorAt(key, "%s must be at least %d, not %d", key.Value, least, *n)
		case *n > most:
			return f.errorAt(key, "%s must be at most %d, not %d", key.Value, most, *n)
		}
		return nil
	}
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
