package tensorfile

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/torch/tensorfile/internal/pickle"
)

// Value is a Python object from a checkpoint, as inert data. The zero Value is None, and so is
// whatever a file lacks, so a chain of calls needs one check at its end:
//
//	epoch, ok := file.Root.Get("trainer", "epoch").Number()
type Value struct{ v any }

// Exists reports whether v is anything but None.
func (v Value) Exists() bool { return v.v != nil }

// Class returns the name of an instance's class, such as "torch.nn.modules.activation.ReLU".
// If v is itself a class or function, it returns that name.
func (v Value) Class() string {
	if global, ok := v.v.(pickle.Global); ok {
		return string(global)
	}
	return v.object().Class
}

// Text returns a string.
func (v Value) Text() (string, bool) {
	s, ok := v.v.(string)
	return s, ok
}

// Bytes returns a byte string.
func (v Value) Bytes() ([]byte, bool) {
	switch raw := v.v.(type) {
	case []byte:
		return raw, true
	case string: // Python 2's
		return []byte(raw), true
	}
	if v.object().Class == "builtins.bytes" && len(v.object().Args) == 0 {
		return nil, true
	}
	text, ok := v.arg(0).Text()
	if !ok || v.object().Class != "_codecs.encode" { // protocol 2 stores bytes as Latin-1 text
		return nil, false
	}
	data := make([]byte, 0, len(text))
	for _, r := range text {
		data = append(data, byte(r))
	}
	return data, true
}

// Number returns an integer, a float, a bool as 0 or 1, or an array with one element.
func (v Value) Number() (float64, bool) {
	switch raw := v.v.(type) {
	case int64:
		return float64(raw), true
	case float64:
		return raw, true
	case bool:
		if raw {
			return 1, true
		}
		return 0, true
	}
	if t, ok := v.Array(); ok && t.Len() == 1 {
		return t.Sum(), true
	}
	return 0, false
}

// Array returns a NumPy array or scalar. PyTorch's tensors are in [File.Tensors].
func (v Value) Array() (Tensor, bool) {
	array, err := arrayView(v)
	if err != nil {
		return Tensor{}, false
	}
	return array.tensor(), true
}

// Get follows a path of keys, attribute names, submodules or indices.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		parent := v
		v = Value{}
		for f := range parent.fields {
			if f.name == name {
				v = f.value
				break
			}
		}
	}
	return v
}

// Fields yields all that [Value.Get] can reach in one step, in the order saved.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for f := range v.fields {
			if !yield(f.name, f.value) {
				return
			}
		}
	}
}

type field struct {
	name      string
	value     Value
	attribute bool // as opposed to an item, or a module's parameter, buffer or child
}

func (v Value) fields(yield func(field) bool) {
	o := v.object()
	if strings.HasPrefix(o.Class, "torch.jit._pickle.") { // wrappers that only name a type
		o = v.arg(0).object()
	}
	for f := range entries(o) {
		if !yield(f) {
			return
		}
	}
	state := Value{o.State}
	if state.object().Class == pickle.Tuple && state.item(1).object().Class == pickle.Dict && len(state.items()) == 2 {
		// An instance with __slots__ has two dicts.
		_ = attributes(state.item(0).object(), yield) && attributes(state.item(1).object(), yield)
	} else {
		attributes(state.object(), yield)
	}
}

// attributes yields an instance's state. A module's comes in the order of its state dict.
func attributes(state *pickle.Object, yield func(field) bool) bool {
	registered := func(name string) bool { return name == "_parameters" || name == "_buffers" || name == "_modules" }
	for group := range entries(state) {
		if registered(group.name) {
			for f := range entries(group.value.object()) {
				if !yield(f) {
					return false
				}
			}
		}
	}
	for f := range entries(state) {
		f.attribute = true
		// A recurrent layer lists its parameters a second time.
		if !registered(f.name) && f.name != "_flat_weights" && !yield(f) {
			return false
		}
	}
	return true
}

// entries yields a container's items. What has no name goes by its position.
func entries(o *pickle.Object) iter.Seq[field] {
	return func(yield func(field) bool) {
		for i := 0; i+1 < len(o.Pairs); i += 2 {
			if !yield(field{name: keyName(o.Pairs[i], i/2), value: Value{o.Pairs[i+1]}}) {
				return
			}
		}
		items := o.Items
		if len(items) == 0 && len(o.Pairs) == 0 {
			items = o.Args // of a named tuple, say
		}
		ordered := o.Class == "collections.OrderedDict"
		if ordered { // Python 2 passes it a list of pairs
			items = at(o.Args, 0).items()
		}
		for i, item := range items {
			f := field{name: strconv.Itoa(i), value: Value{item}}
			if ordered {
				f = field{name: keyName(f.value.item(0).v, i), value: f.value.item(1)}
			}
			if !yield(f) {
				return
			}
		}
	}
}

func keyName(key any, position int) string {
	switch key := key.(type) {
	case string:
		return key
	case int64:
		return strconv.FormatInt(key, 10)
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 64)
	default:
		return strconv.Itoa(position)
	}
}

// notAnObject stands in for a plain value, so that looking into one finds nothing.
var notAnObject pickle.Object

func (v Value) object() *pickle.Object {
	if o, ok := v.v.(*pickle.Object); ok {
		return o
	}
	return &notAnObject
}

func at(values []any, i int) Value {
	if i < len(values) {
		return Value{values[i]}
	}
	return Value{}
}

func (v Value) items() []any     { return v.object().Items }
func (v Value) item(i int) Value { return at(v.items(), i) }
func (v Value) arg(i int) Value  { return at(v.object().Args, i) }

func (v Value) size() (int, bool) {
	n, ok := v.v.(int64)
	return int(n), ok && n >= 0 && n <= math.MaxInt/16
}

func (v Value) sizes() ([]int, bool) {
	if v.object().Class == "torch.Size" {
		v = v.arg(0)
	}
	if class := v.object().Class; class != pickle.Tuple && class != pickle.List || len(v.items()) > maxDims {
		return nil, false
	}
	sizes := make([]int, len(v.items()))
	for i := range sizes {
		var ok bool
		if sizes[i], ok = v.item(i).size(); !ok {
			return nil, false
		}
	}
	return sizes, true
}
