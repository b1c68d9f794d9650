// Package config turns what a user typed into the fields of settings structs.
//
// Files, arguments and flags all become [Settings]: a list in which a later entry overrides an
// earlier one. A value stays text until it meets its field, so "1e6" is a million to an integer
// and three characters to a string. [Bind] names the fields, whose present values are the defaults:
//
//	type Config struct {
//		Discount float64 `key:"discount" help:"weight of the next step" min:"0" max:"1"`
//		Eval     struct {
//			Every int `key:"every" help:"steps between evaluations" min:"0"`
//		} `key:"eval" resume:"free"`
//	}
//
// A field is a bool, an integer, a float, a string, a [time.Duration], a slice of these, or a
// pointer to one, which "null" leaves unset. A nested struct puts its key and a dot before those of
// its fields; an embedded one needs no key. Other fields without a key are passed over.
// A map[string]any with the key "*" takes every other key, and types each value by its looks.
//
// The tags min, max, above, below and choices (a|b) limit a value, or each item of a list.
// resume:"free" marks a key, or all of a struct's, that may change when a run continues.
// resume:"moves" marks a string that may too, but neither from nor to being empty.
// yields:"" marks a key that an earlier field may have too, and then has alone.
// path:"" marks a key that names files, and path:"*.txt *.json" one that may also name a folder of such files;
// package keypath reads the pattern.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Setting is one value for one key.
type Setting struct {
	Key   string // Dotted, such as "eval.every".
	Place string // Where it came from, for messages: "run.yaml:3" or `argument "steps=10"`.
	File  string // The file that it came from, if any.

	value *yaml.Node
	typed bool // It is from a command line, where a list is still one piece of text.
}

// Settings is a list in which later entries override earlier ones.
type Settings []Setting

// New makes a setting from a Go value of any type that a field can have.
func New(key string, value any, place string) Setting {
	return Setting{Key: key, Place: place, value: toNode(value)}
}

// ParseArgs reads key=value arguments.
func ParseArgs(args []string) (Settings, error) {
	var settings Settings
	for _, arg := range args {
		key, text, found := strings.Cut(arg, "=")
		if key = strings.TrimSpace(key); !found || key == "" {
			return nil, fmt.Errorf("argument %q is not key=value; write settings without spaces, as in hidden=[256,256]", arg)
		}
		settings = append(settings, typedSetting(key, text, fmt.Sprintf("argument %q", arg)))
	}
	return settings, nil
}

func typedSetting(key, text, place string) Setting {
	return Setting{Key: key, Place: place, value: &yaml.Node{Kind: yaml.ScalarNode, Value: text}, typed: true}
}

// Text returns the value as it was written, a list as [a,b].
func (s Setting) Text() string { return nodeText(s.value) }

func nodeText(node *yaml.Node) string {
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		items[i] = nodeText(item)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// Items returns a setting for each item of a YAML list, as a grid needs; a scalar is a list of one.
func (s Setting) Items() Settings {
	if s.value.Kind != yaml.SequenceNode {
		return Settings{s}
	}
	items := make(Settings, len(s.value.Content))
	for i, node := range s.value.Content {
		items[i] = s
		items[i].value = node
		if s.File != "" {
			items[i].Place = place(s.File, node)
		}
	}
	return items
}

// Last returns the setting for key that wins.
func (s Settings) Last(key string) (Setting, bool) {
	for i := len(s) - 1; i >= 0; i-- {
		if s[i].Key == key {
			return s[i], true
		}
	}
	return Setting{}, false
}

// Pairs returns the settings as key=value.
func (s Settings) Pairs() (pairs []string) {
	for _, setting := range s {
		pairs = append(pairs, setting.Key+"="+setting.Text())
	}
	return pairs
}

// Renamed returns the settings with each key that the map has replaced by its value there.
func (s Settings) Renamed(keys map[string]string) Settings {
	s = slices.Clone(s)
	for i, setting := range s {
		s[i].Key = cmp.Or(keys[setting.Key], setting.Key)
	}
	return s
}

// Split separates the settings whose keys start with prefix from the rest. Keys stay whole.
func (s Settings) Split(prefix string) (under, rest Settings) {
	for _, setting := range s {
		if strings.HasPrefix(setting.Key, prefix) {
			under = append(under, setting)
		} else {
			rest = append(rest, setting)
		}
	}
	return under, rest
}
