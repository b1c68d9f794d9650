package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits that stop a dataset given by mistake, or aliases that never end, from filling the memory.
const (
	maxFileSize = 8 << 20
	maxNodes    = 1 << 20
	maxDepth    = 64
)

// ReadFile reads the settings in a YAML file. Keys may be nested or dotted.
func ReadFile(path string) (Settings, error) {
	node, err := ReadYAML(path)
	if err != nil {
		return nil, err
	}
	return FromNode(path, node)
}

// ReadYAML returns the top node of a file in UTF-8, or in UTF-16 with a byte-order mark. Aliases
// and merges are expanded and repeated keys refused. An empty file is an empty mapping.
// An item of a list that starts with a star, and names no anchor, is text.
func ReadYAML(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: too large for a YAML file of settings; is it the right file?", path)
	}
	if top, err := parseYAML(path, data); err == nil {
		return top, nil
	}
	return parseYAML(path, []byte(quoteWildcards(string(data))))
}

func parseYAML(path string, data []byte) (*yaml.Node, error) {
	top := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return (&expander{file: path}).expand(top, 0)
		} else if err != nil {
			return nil, fmt.Errorf("%s: not valid YAML: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if isNull(document.Content[0]) {
			continue
		}
		if seen {
			return nil, fmt.Errorf("%s: a second YAML document starts here; remove the --- line", place(path, &document))
		}
		top, seen = document.Content[0], true
	}
}

// FromNode returns the settings in a mapping that is part of the named file. A nil node has none.
func FromNode(file string, node *yaml.Node) (Settings, error) {
	if node == nil || node.IsZero() {
		return nil, nil
	}
	node, err := (&expander{file: file}).expand(node, 0)
	if err != nil || isNull(node) {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s: expected lines of the form "key: value"`, place(file, node))
	}
	settings := flatten(file, "", node)
	places := map[string]string{}
	for _, s := range settings {
		if first, repeated := places[s.Key]; repeated {
			return nil, repeatedKey(s.Place, s.Key, first)
		}
		places[s.Key] = s.Place
	}
	return settings, nil
}

func flatten(file, prefix string, mapping *yaml.Node) (settings Settings) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := prefix+pair[0].Value, pair[1]
		if value.Kind == yaml.MappingNode {
			settings = append(settings, flatten(file, key+".", value)...)
		} else {
			settings = append(settings, Setting{Key: key, Place: place(file, pair[0]), File: file, value: value})
		}
	}
	return settings
}

// expander copies a tree into one of scalars, lists and mappings alone.
type expander struct {
	file  string
	nodes int
}

func (e *expander) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	if e.nodes++; e.nodes > maxNodes || depth > maxDepth {
		return nil, fmt.Errorf("%s: nested too deeply; does an alias contain itself?", place(e.file, node))
	}
	switch node.Kind {
	case yaml.AliasNode:
		return e.expand(node.Alias, depth+1)
	case yaml.DocumentNode:
		return e.expand(node.Content[0], depth+1)
	}
	out := *node
	out.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if out.Content[i], err = e.expand(child, depth+1); err != nil {
			return nil, err
		}
	}
	if out.Kind == yaml.MappingNode {
		return &out, e.merge(&out)
	}
	return &out, nil
}

// merge replaces each "<<" entry by those of its pairs that the mapping does not set itself.
func (e *expander) merge(mapping *yaml.Node) error {
	var own, sources []*yaml.Node
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind != yaml.ScalarNode || key.Value == "":
			return fmt.Errorf("%s: a key must be a name", place(e.file, key))
		case seen[key.Value] != nil:
			return repeatedKey(place(e.file, key), key.Value, place(e.file, seen[key.Value]))
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
		seen[key.Value] = key
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("%s: only a mapping can be merged with <<", place(e.file, source))
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if seen[pair[0].Value] == nil {
				own, seen[pair[0].Value] = append(own, pair...), pair[0]
			}
		}
	}
	mapping.Content = own
	return nil
}

func repeatedKey(place, key, first string) error {
	return fmt.Errorf("%s: %s is already set at %s; keep one", place, key, first)
}

func place(file string, node *yaml.Node) string { return fmt.Sprintf("%s:%d", file, node.Line) }

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
