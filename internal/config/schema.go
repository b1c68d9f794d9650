package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/forage-rl/forage/internal/suggest"
)

// Section is a struct of settings, and the prefix of its keys.
type Section struct {
	Prefix string // Such as "env.", or empty.
	Struct any    // A pointer to the struct. Nil has no keys.
}

// Schema is the keys of some structs, tied to their fields.
type Schema struct {
	fields []field
	open   []openField
}

type field struct {
	key   string
	value reflect.Value
	tag   reflect.StructTag
	free  bool
}

// Bind ties keys to the fields of the sections. It panics on a mistake in the structs themselves:
// a key used twice, or a type that cannot be set.
func Bind(sections ...Section) *Schema {
	s := &Schema{}
	for _, section := range sections {
		if section.Struct == nil {
			continue
		}
		pointer := reflect.ValueOf(section.Struct)
		if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
			panic(fmt.Sprintf("config: %T is not a pointer to a struct", section.Struct))
		}
		s.add(section.Prefix, pointer.Elem(), false)
	}
	return s
}

func (s *Schema) add(prefix string, parent reflect.Value, allFree bool) {
	for i := range parent.NumField() {
		declared, value := parent.Type().Field(i), parent.Field(i)
		name, free := declared.Tag.Get("key"), allFree || slices.Contains([]string{"free", "moves"}, declared.Tag.Get("resume"))
		switch key := prefix + name; {
		case name == "" && declared.Anonymous && value.Kind() == reflect.Struct:
			s.add(prefix, value, free)
		case name == "" || name == "-":
		case name == "*" && declared.Type == reflect.TypeFor[map[string]any]():
			s.open = append(s.open, openField{prefix, declared.Tag.Get("help"), value})
		case value.Kind() == reflect.Struct:
			s.add(key+".", value, free)
		case !value.CanSet() || !supported(declared.Type):
			panic(fmt.Sprintf("config: the key %s cannot set the field %s %s", key, declared.Name, declared.Type))
		case s.find(key) != nil:
			if _, yields := declared.Tag.Lookup("yields"); !yields {
				panic(fmt.Sprintf("config: two fields have the key %s", key))
			}
		default:
			s.fields = append(s.fields, field{key, value, declared.Tag, free})
		}
	}
}

func (s *Schema) find(key string) *field {
	for i := range s.fields {
		if s.fields[i].key == key {
			return &s.fields[i]
		}
	}
	return nil
}

// Keys returns every key, in the order of the fields.
func (s *Schema) Keys() []string {
	keys := make([]string, len(s.fields))
	for i, f := range s.fields {
		keys[i] = f.key
	}
	return keys
}

// Free reports whether key may change when a run continues.
func (s *Schema) Free(key string) bool {
	f := s.find(key)
	return f != nil && f.free
}

// Allows reports whether a run may continue after a change.
func (s *Schema) Allows(c Change) bool {
	empty := Format("")
	return s.Free(c.Key) && (s.find(c.Key).tag.Get("resume") != "moves" || c.Old != empty && c.New != empty)
}

// Paths returns the keys that name files, each with the value of its tag path.
func (s *Schema) Paths() map[string]string {
	paths := map[string]string{}
	for _, f := range s.fields {
		if pattern, is := f.tag.Lookup("path"); is {
			paths[f.key] = pattern
		}
	}
	return paths
}

// Earlier returns the keys that have the tag earlier, with its value: what a run from before the key did in effect.
func (s *Schema) Earlier() Values {
	values := Values{}
	for _, f := range s.fields {
		text, has := f.tag.Lookup("earlier")
		if !has {
			continue
		}
		value := reflect.New(f.value.Type()).Elem()
		settings, err := ParseArgs([]string{f.key + "=" + text})
		if err == nil {
			err = settings[0].store(value, f.tag)
		}
		if err != nil {
			panic(fmt.Sprintf("config: the tag earlier: %v", err))
		}
		values[f.key] = plain(value)
	}
	return values
}

// Apply sets the fields, in the order of the settings, and stops at the first mistake.
func (s *Schema) Apply(settings Settings) error {
	rest, err := s.ApplyKnown(settings)
	if err != nil {
		return err
	}
	for _, setting := range rest {
		// A heading whose lines are all commented out sets nothing.
		inside := func(f field) bool { return strings.HasPrefix(f.key, setting.Key+".") }
		if setting.typed || !isNull(setting.value) || !slices.ContainsFunc(s.fields, inside) {
			return fmt.Errorf("%s: %w", setting.Place, suggest.Unknown("key", setting.Key, s.Keys()))
		}
	}
	return nil
}

// ApplyKnown is [Schema.Apply], but returns the settings with unknown keys instead of refusing
// them. It serves where some settings, such as the environment, decide which other keys exist.
func (s *Schema) ApplyKnown(settings Settings) (rest Settings, err error) {
	for _, setting := range settings {
		known := true
		if f := s.find(setting.Key); f != nil {
			err = setting.store(f.value, f.tag)
		} else {
			known, err = s.storeOpen(setting)
		}
		if err != nil {
			return nil, err
		} else if !known {
			rest = append(rest, setting)
		}
	}
	return rest, nil
}

// Check holds fields that were set from Go to the limits of their keys. It changes nothing.
func (s *Schema) Check(place string) error {
	for _, setting := range s.Values().Settings(place) {
		if f := s.find(setting.Key); f != nil {
			if err := setting.store(reflect.New(f.value.Type()).Elem(), f.tag); err != nil {
				return err
			}
		}
	}
	return nil
}

// Decode stores the value in the variable that pointer points to.
func (s Setting) Decode(pointer any) error { return s.store(reflect.ValueOf(pointer).Elem(), "") }

func (s Setting) store(into reflect.Value, tag reflect.StructTag) error {
	value, err := decode(s.value, s.typed, into.Type(), tag)
	if err != nil {
		return fmt.Errorf("%s: %s: %w", s.Place, s.Key, err)
	}
	into.Set(value)
	return nil
}

// Values returns the present value of every key.
func (s *Schema) Values() Values {
	values := make(Values, len(s.fields))
	for _, f := range s.fields {
		values[f.key] = plain(f.value)
	}
	for _, open := range s.open {
		for name, value := range open.values.Seq2() {
			values[open.prefix+name.String()] = plain(value)
		}
	}
	return values
}

// Help returns a line for each key, with its present value and its meaning.
func (s *Schema) Help() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range s.fields {
		help := f.tag.Get("help")
		if choices := f.tag.Get("choices"); choices != "" {
			help += " (" + strings.ReplaceAll(choices, "|", ", ") + ")"
		}
		_, _ = fmt.Fprintf(table, "  %s=%s\t%s\n", f.key, Format(f.value.Interface()), help)
	}
	for _, open := range s.open {
		_, _ = fmt.Fprintf(table, "  %sKEY=VALUE\t%s\n", open.prefix, open.help)
	}
	_ = table.Flush() // Writing to a string cannot fail.
	return text.String()
}
