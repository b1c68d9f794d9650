package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// openField is a map[string]any tagged key:"*". It takes the keys under its prefix that no other
// field has, for settings that only another program understands.
type openField struct {
	prefix, help string
	values       reflect.Value
}

// storeOpen puts a setting into the open field that its key falls under, if there is one.
func (s *Schema) storeOpen(setting Setting) (stored bool, err error) {
	for _, open := range s.open {
		name, under := strings.CutPrefix(setting.Key, open.prefix)
		if !under || name == "" {
			continue
		}
		value, err := untyped(setting.value, setting.typed)
		if err != nil {
			return false, fmt.Errorf("%s: %s: %w", setting.Place, setting.Key, err)
		}
		if open.values.IsNil() {
			open.values.Set(reflect.ValueOf(map[string]any{}))
		}
		open.values.Interface().(map[string]any)[name] = value
		return true, nil
	}
	return false, nil
}

// untyped reads a value by its looks. A number keeps its text, so that 1.0 does not become 1.
func untyped(node *yaml.Node, typed bool) (any, error) {
	text := strings.TrimSpace(node.Value)
	quoted := node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	switch lower := strings.ToLower(text); {
	case node.Kind != yaml.ScalarNode || typed && strings.HasPrefix(text, "["):
		items, err := listItems(node, true)
		list := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = untyped(items[i], false)
		}
		return list, err
	case quoted || node.Tag == "!!str" && node.Line == 0: // the second is a string of a Go program's
		return node.Value, nil
	case typed && len(text) > 1 && strings.Contains(`"'`, text[:1]) && text[0] == text[len(text)-1]:
		if unquoted, err := strconv.Unquote(text); err == nil { // as Format writes it
			return unquoted, nil
		}
		return text[1 : len(text)-1], nil
	case lower == "true" || lower == "false":
		return lower == "true", nil
	case isNull(node) || typed && text == "None":
		return nil, nil //nolint:nilnil // Null is a value here.
	case number.MatchString(text):
		digits := strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
		if json.Valid([]byte(digits)) {
			return json.Number(digits), nil
		}
		if strings.ContainsAny(digits, ".eE") {
			value, err := parseScalar(text, reflect.TypeFor[float64]())
			return value.Float(), err
		}
	}
	return node.Value, nil
}
