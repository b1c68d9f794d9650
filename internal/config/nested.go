package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flowText writes a node as YAML on one line.
func flowText(node *yaml.Node) string {
	var parts []string
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, flowText(pair[0])+": "+flowText(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, flowText(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if isNull(node) {
		return "null"
	}
	if number.MatchString(node.Value) || node.ShortTag() == "!!bool" {
		return node.Value
	}
	return Format(node.Value)
}

// decodeMappings is decode for a []string with the tag items:"mappings", which holds each as its text.
func decodeMappings(node *yaml.Node) (reflect.Value, error) {
	items, err := mappingItems(node)
	var texts []string
	for _, item := range items {
		texts = append(texts, flowText(item))
	}
	return reflect.ValueOf(texts), err
}

// mappingItems takes a list, or the text of one, whose items are mappings or their text.
func mappingItems(node *yaml.Node) (items []*yaml.Node, err error) {
	parsed := func(node *yaml.Node) (*yaml.Node, error) {
		if node.Kind != yaml.ScalarNode {
			return node, nil
		}
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(node.Value), &document); err != nil || len(document.Content) == 0 {
			return nil, fmt.Errorf("%q is not YAML such as [{id: NAME, KEY: VALUE}]; an empty list is []", node.Value)
		}
		return (&expander{}).expand(document.Content[0], 0)
	}
	if node, err = parsed(node); err != nil {
		return nil, err
	}
	list := node.Content
	if node.Kind != yaml.SequenceNode {
		list = []*yaml.Node{node}
	}
	for _, item := range list {
		if item, err = parsed(item); err != nil {
			return nil, err
		}
		if item.Kind != yaml.MappingNode || len(flatten("", "", item)) == 0 {
			return nil, fmt.Errorf("each item must have the form {id: NAME, KEY: VALUE}, not %s", flowText(item))
		}
		items = append(items, item)
	}
	return items, nil
}

// Mappings returns the settings within each item of a list of mappings. No item is empty.
func (s Setting) Mappings() (all []Settings, err error) {
	items, err := mappingItems(s.value)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", s.Place, s.Key, err)
	}
	for _, item := range items {
		settings := flatten(s.File, "", item)
		// An item that was parsed from text has no line of its own.
		for i := 0; i < len(settings) && (s.File == "" || !slices.Contains(s.value.Content, item)); i++ {
			settings[i].Place, settings[i].File = s.Place, ""
		}
		all = append(all, settings)
	}
	return all, nil
}
