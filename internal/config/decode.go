package config

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/internal/suggest"
)

// number is decimal only: 010 is ten, and NaN and Inf are not numbers.
var number = regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d{1,3})?$`)

var durationType = reflect.TypeFor[time.Duration]()

// decode returns a new value of type t, so that defaults which share a slice are never changed.
func decode(node *yaml.Node, typed bool, t reflect.Type, tag reflect.StructTag) (reflect.Value, error) {
	switch t.Kind() {
	case reflect.Pointer:
		if isNull(node) {
			return reflect.Zero(t), nil
		}
		value, err := decode(node, typed, t.Elem(), tag)
		if err != nil {
			return value, err
		}
		return value.Addr(), nil
	case reflect.Slice:
		if tag.Get("items") == "mappings" {
			return decodeMappings(node)
		}
		list := reflect.New(t).Elem()
		items, err := listItems(node, typed || t.Elem().Kind() != reflect.String)
		for _, item := range items {
			value, err := decode(item, false, t.Elem(), tag)
			if err != nil {
				return list, err
			}
			list.Set(reflect.Append(list, value))
		}
		return list, err
	}
	if node.Kind != yaml.ScalarNode {
		return reflect.Value{}, errors.New("takes one value, not a list")
	}
	value, err := parseScalar(node.Value, t)
	if err != nil {
		return value, err
	}
	return value, checkLimits(value, strings.TrimSpace(node.Value), tag)
}

// listItems returns a list's items. With split, the texts "[a,b]" and "a,b" are lists too.
func listItems(node *yaml.Node, split bool) ([]*yaml.Node, error) {
	text := strings.TrimSpace(node.Value)
	switch {
	case node.Kind == yaml.SequenceNode:
		return node.Content, nil
	case node.Kind != yaml.ScalarNode:
		return nil, errors.New("takes a list, such as [1,2]")
	case text == "":
		return nil, errors.New("has no value; an empty list is []")
	case !split:
		return []*yaml.Node{node}, nil
	case text[0] == '[':
		// As a mapping's value, because YAML ignores what follows a list at the top.
		var wrapped map[string]yaml.Node
		if err := yaml.Unmarshal([]byte("list: "+quoteTyped(text)), &wrapped); err != nil || len(wrapped) != 1 {
			return nil, fmt.Errorf("%q is not a list; write it without spaces, as in [256,256]", text)
		}
		return wrapped["list"].Content, nil
	}
	var items []*yaml.Node
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(item)})
	}
	return items, nil
}

func parseScalar(text string, t reflect.Type) (reflect.Value, error) {
	value := reflect.New(t).Elem()
	if t.Kind() == reflect.String {
		value.SetString(text)
		return value, nil
	}
	switch text = strings.TrimSpace(text); {
	case text == "":
		return value, errors.New("has no value")
	case t == durationType:
		d, err := time.ParseDuration(text)
		if err != nil {
			return value, fmt.Errorf("%q is not a length of time, such as 90s, 10m or 1h30m", text)
		}
		value.SetInt(int64(d))
	case t.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			value.SetBool(true)
		case "false", "no", "off", "0":
		default:
			return value, fmt.Errorf("%q is neither true nor false", text)
		}
	case !number.MatchString(text):
		return value, fmt.Errorf("%q is not a finite number, such as 256, 1e6 or 0.5", text)
	default:
		return value, setNumber(value, text)
	}
	return value, nil
}

func setNumber(value reflect.Value, text string) error {
	digits := strings.ReplaceAll(text, "_", "")
	if value.CanFloat() {
		f, err := strconv.ParseFloat(digits, value.Type().Bits())
		if err != nil {
			return fmt.Errorf("%s is too large", text)
		}
		value.SetFloat(f)
		return nil
	}
	exact, ok := new(big.Rat).SetString(digits) // A float64 would round a 64-bit seed.
	if !ok || !exact.IsInt() {
		return fmt.Errorf("%s is not a whole number", text)
	}
	switch n := exact.Num(); {
	case value.CanInt() && n.IsInt64() && !value.OverflowInt(n.Int64()):
		value.SetInt(n.Int64())
	case value.CanUint() && n.IsUint64() && !value.OverflowUint(n.Uint64()):
		value.SetUint(n.Uint64())
	case value.CanUint() && n.Sign() < 0:
		return fmt.Errorf("must be at least 0, not %s", text)
	default:
		return fmt.Errorf("%s is too large", text)
	}
	return nil
}

var limits = []struct {
	tag, words string
	holds      func(value, limit float64) bool
}{
	{"min", "at least", func(v, limit float64) bool { return v >= limit }},
	{"above", "above", func(v, limit float64) bool { return v > limit }},
	{"max", "at most", func(v, limit float64) bool { return v <= limit }},
	{"below", "below", func(v, limit float64) bool { return v < limit }},
}

func checkLimits(value reflect.Value, text string, tag reflect.StructTag) error {
	if choices, ok := tag.Lookup("choices"); ok {
		known := strings.Split(choices, "|")
		if got := fmt.Sprint(value); !slices.Contains(known, got) {
			return fmt.Errorf("%q is not one of %s%s", got, strings.Join(known, ", "), suggest.Hint(got, known))
		}
	}
	float := reflect.TypeFor[float64]()
	for _, limit := range limits {
		written, ok := tag.Lookup(limit.tag)
		if !ok {
			continue
		}
		bound, err := parseScalar(written, value.Type())
		if err != nil {
			panic(fmt.Sprintf("config: tag `%s`: %v", tag, err))
		}
		if !limit.holds(value.Convert(float).Float(), bound.Convert(float).Float()) {
			return fmt.Errorf("must be %s %s, not %s", limit.words, written, text)
		}
	}
	return nil
}

// supported reports whether decode can make a value of type t.
func supported(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return supported(t.Elem())
	}
	zero := reflect.Zero(t)
	return t.Kind() == reflect.Bool || t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() || zero.CanFloat()
}
