package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/space"
)

// ParseJSON reads an observation. It is an array of numbers or, if the space has names, an object
// with a member for each part or for each column. Members with other names are ignored, so a
// whole row of a log will do. Nested arrays are flattened, and true and false are 1 and 0.
func (s ObservationSpace) ParseJSON(text []byte) ([]float32, error) {
	if !json.Valid(text) {
		if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Inf")) {
			return nil, errors.New("the observation has NaN or Infinity; every value must be a finite number")
		}
		return nil, fmt.Errorf("not JSON (%w); give an array of %d numbers", json.Unmarshal(text, new(any)), s.Size)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	observation := make([]float32, 0, s.Size)
	switch value := value.(type) {
	case []any:
		return appendNumbers(observation, value, "the observation", s.Size)
	case map[string]any:
		parts, err := s.namesFor(value)
		for i := 0; err == nil && i < len(parts); i++ {
			observation, err = appendMember(observation, value, parts[i])
		}
		return observation, err
	default:
		return nil, fmt.Errorf("an observation is an array of %d numbers, or an object of named values", s.Size)
	}
}

// namesFor chooses between parts and columns: the one of which the object has the larger share.
func (s ObservationSpace) namesFor(object map[string]any) (space.Fields, error) {
	columns := make(space.Fields, len(s.Columns))
	for i, name := range s.Columns {
		columns[i] = space.Field{Name: name, Size: 1}
	}
	share := func(parts space.Fields) (found int) {
		for _, part := range parts {
			if _, ok := member(object, part.Name); ok {
				found += part.Size
			}
		}
		return found
	}
	switch {
	case len(columns) == 0 && len(s.Parts) == 0:
		return nil, fmt.Errorf("this policy's observations have no names; give an array of %d numbers", s.Size)
	case len(columns) == 0 || share(s.Parts) > share(columns):
		return s.Parts, nil
	default:
		return columns, nil
	}
}

// member finds a name such as "arm/angle" as it is, or in nested objects.
func member(object map[string]any, name string) (any, bool) {
	if value, ok := object[name]; ok {
		return value, true
	}
	outer, rest, _ := strings.Cut(name, "/")
	if inner, ok := object[outer].(map[string]any); ok {
		return member(inner, rest)
	}
	return nil, false
}

func appendMember(dst []float32, object map[string]any, part space.Field) ([]float32, error) {
	value, ok := member(object, part.Name)
	switch {
	case ok:
		return appendNumbers(dst, value, strconv.Quote(part.Name), part.Size)
	case len(object) == 0:
		return nil, fmt.Errorf("the observation lacks %q", part.Name)
	default:
		return nil, fmt.Errorf("the observation lacks %q; its nearest name is %q", part.Name, suggest.Nearest(part.Name, slices.Sorted(maps.Keys(object))))
	}
}

func appendNumbers(dst []float32, value any, what string, size int) ([]float32, error) {
	start := len(dst)
	dst, bad := flatten(dst, value)
	switch {
	case bad != "":
		return nil, fmt.Errorf("value %d of %s is %.40s; every value must be a finite number", len(dst)-start, what, bad)
	case len(dst)-start != size:
		return nil, fmt.Errorf("%s has %d values, and the policy takes %d", what, len(dst)-start, size)
	}
	return dst, nil
}

// flatten appends numbers until it meets something else, whose text it returns.
func flatten(dst []float32, value any) (_ []float32, bad string) {
	switch value := value.(type) {
	case []any:
		for i := 0; bad == "" && i < len(value); i++ {
			dst, bad = flatten(dst, value[i])
		}
		return dst, bad
	case bool:
		if value {
			return append(dst, 1), ""
		}
		return append(dst, 0), ""
	case json.Number:
		if v, err := strconv.ParseFloat(string(value), 32); err == nil {
			return append(dst, float32(v)), ""
		}
	}
	text, _ := json.Marshal(value)
	return dst, string(text)
}
