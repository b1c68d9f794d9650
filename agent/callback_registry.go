package agent

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/suggest"
)

var callbackMakers = map[string]func() Callback{}

// RegisterCallback lets the key "callbacks" name a callback. The function returns a pointer to a new
// struct of defaults, whose fields with a key tag are its arguments. A field of type [Callbacks] with
// the tag list:"NAME" takes a further list. It panics if the id is taken.
func RegisterCallback(id string, defaults func() Callback) {
	if callbackMakers[id] != nil {
		panic(fmt.Sprintf("agent: the callback %q is registered twice", id))
	}
	callbackMakers[id] = defaults
}

// parseCallbacks reads a list of {id: ID, args: {KEY: VALUE}}. The arguments may also stand beside the id.
func parseCallbacks(list config.Setting) (callbacks Callbacks, err error) {
	entries, err := list.Mappings()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		c, err := parseCallback(entry)
		if err != nil {
			return nil, err
		}
		callbacks = append(callbacks, c)
	}
	return callbacks, nil
}

func parseCallback(entry config.Settings) (Callback, error) {
	id, named := entry.Last("id")
	switch {
	case !named:
		return nil, fmt.Errorf("%s: a callback needs an id, as in {id: stop_on_reward, threshold: 475}", entry[0].Place)
	case len(callbackMakers) == 0:
		return nil, fmt.Errorf("%s: no callback is registered; import the package agent/callback", id.Place)
	case callbackMakers[id.Text()] == nil:
		return nil, fmt.Errorf("%s: %w", id.Place, suggest.Unknown("callback", id.Text(), slices.Sorted(maps.Keys(callbackMakers))))
	}
	c, lists := callbackMakers[id.Text()](), map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if name := field.Tag.Get("list"); name != "" {
			lists[name] = value
		}
	}
	var args config.Settings
	for _, arg := range entry {
		arg.Key = strings.TrimPrefix(arg.Key, "args.")
		if field, isList := lists[arg.Key]; isList {
			children, err := parseCallbacks(arg)
			if err != nil {
				return nil, err
			}
			field.Set(reflect.ValueOf(children))
		} else if arg.Key != "id" {
			args = append(args, arg)
		}
	}
	if err := config.Bind(config.Section{Struct: c}).Apply(args); err != nil {
		return nil, err
	}
	if checked, has := c.(interface{ Validate() error }); has {
		if err := checked.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", id.Place, id.Text(), err)
		}
	}
	return c, nil
}
