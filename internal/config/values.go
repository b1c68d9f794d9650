package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Values is resolved settings by key, in the types of JSON. To read them back from JSON without
// rounding large integers, use [json.Decoder.UseNumber].
type Values map[string]any

// plain copies a value into nil, bool, int64, uint64, float64, string, json.Number or []any.
func plain(v reflect.Value) any {
	switch {
	case !v.IsValid():
		return nil
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return plain(v.Elem())
	case v.Type() == durationType:
		return time.Duration(v.Int()).String()
	case v.Type() == reflect.TypeFor[json.Number]():
		return v.Interface()
	case v.Kind() == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = plain(v.Index(i))
		}
		return list
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.CanFloat():
		// By way of its shortest text, so that float32(0.99) is 0.99 and not 0.9900000095.
		f, _ := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), 64)
		return f
	case v.Kind() == reflect.String:
		return v.String()
	}
	panic(fmt.Sprintf("config: a setting cannot be a %s", v.Type()))
}

var (
	bareString = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	yamlWord   = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// Format writes a value as YAML on one line. A value has the same text after a trip through JSON.
func Format(value any) string {
	switch v := plain(reflect.ValueOf(value)).(type) {
	case string:
		if bareString.MatchString(v) && !yamlWord.MatchString(v) {
			return v
		}
		return strconv.Quote(v) // Each of Go's escapes is also one of YAML's.
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = Format(item)
		}
		return "[" + strings.Join(items, ",") + "]"
	default:
		text, err := json.Marshal(v)
		if err != nil {
			return fmt.Sprint(v) // A default of NaN or Inf.
		}
		if digits, exponent, ok := strings.Cut(string(text), "e"); ok && number.Match(text) && !strings.Contains(digits, ".") {
			return digits + ".0e" + exponent // PyYAML takes 1e-8 for a string.
		}
		return string(text)
	}
}

func toNode(value any) *yaml.Node {
	switch v := plain(reflect.ValueOf(value)).(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v}
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			list.Content = append(list.Content, toNode(item))
		}
		return list
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: Format(v)}
	}
}

// YAML returns a file that [ReadFile] reads back to the same values. Its keys are dotted, because
// nesting could not hold both "env" and "env.dynamics".
func (v Values) YAML() []byte {
	var text bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(v)) {
		fmt.Fprintf(&text, "%s: %s\n", Format(key), Format(v[key]))
	}
	return text.Bytes()
}

// Settings returns the values as settings that came from place, sorted by key.
func (v Values) Settings(place string) Settings {
	var settings Settings
	for _, key := range slices.Sorted(maps.Keys(v)) {
		settings = append(settings, New(key, v[key], place))
	}
	return settings
}

// Change is a key whose value differs. Old or New is empty where that side lacks the key.
type Change struct{ Key, Old, New string }

// String describes the change, as in "discount was 0.99 and is now 0.9".
func (c Change) String() string {
	switch {
	case c.Old == "":
		return fmt.Sprintf("%s was not set and is now %s", c.Key, c.New)
	case c.New == "":
		return fmt.Sprintf("%s was %s and is now not set", c.Key, c.Old)
	}
	return fmt.Sprintf("%s was %s and is now %s", c.Key, c.Old, c.New)
}

// Diff returns the keys that differ, sorted.
func Diff(before, after Values) []Change {
	text := func(values Values, key string) string {
		if value, ok := values[key]; ok {
			return Format(value)
		}
		return ""
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	var changes []Change
	for _, key := range slices.Compact(keys) {
		if c := (Change{key, text(before, key), text(after, key)}); c.Old != c.New {
			changes = append(changes, c)
		}
	}
	return changes
}

// Argument writes a value so that it reads back the same after "key=" on a command line.
func Argument(value any) string {
	text, isText := value.(string)
	if !isText {
		return Format(value)
	}
	if read, err := untyped(typedSetting("", text, "").value, true); err == nil && read == value || text == "" {
		return text
	}
	return Format(text)
}
