package torchscript

import (
	"math"
	"slices"
	"strings"
)

// tensor is either a signal, which is what the steps up to last make of the observation, or a constant.
type tensor struct {
	shape []int
	last  *Step
	data  []float64
	name  string // of a constant in the file

	memory  *memory
	version int     // of the memory, when this tensor was made
	stateOf *memory // the buffer whose next recurrent state this is
}

// memory is what a tensor and its views share.
type memory struct {
	version int  // counts changes in place
	size    int  // of a stored tensor
	read    bool // as a constant
	isState bool
}

func newSignal(last *Step, shape ...int) *tensor {
	return &tensor{shape: shape, last: last, memory: &memory{}}
}

func newConstant(data []float64, shape ...int) *tensor {
	return &tensor{shape: shape, data: data, memory: &memory{}}
}

func (t *tensor) len() int { return product(t.shape) }

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// isRow reports whether the last dimension holds all the values.
func (t *tensor) isRow() bool { return len(t.shape) > 0 && t.shape[len(t.shape)-1] == t.len() }

// view returns the same values in another shape.
func (t *tensor) view(shape ...int) *tensor {
	view := *t
	view.shape = shape
	return &view
}

// current returns v, unless it is a tensor that was changed in place through another view.
func current(v value) value {
	if t, ok := v.(*tensor); ok && t.version != t.memory.version {
		return unknown("it changes a part or a view of a tensor in place")
	}
	return v
}

func (m *machine) load(name string) value {
	stored, ok := m.stored[name]
	if !ok || stored.Len() == 0 {
		return unknown("the tensor " + name + " is missing or empty")
	}
	if m.loaded[name] == nil {
		t := newConstant(stored.Float64(), stored.Shape...)
		t.name, t.memory.size = name, stored.Len()
		m.loaded[name] = t
	}
	return m.loaded[name]
}

// call is one operation. Its methods read the arguments, and note when one is not as expected.
type call struct {
	*machine
	args []value
	bad  bool
}

func (c *call) require(ok bool) bool {
	c.bad = c.bad || !ok
	return !c.bad
}

func (c *call) arg(i int) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

func (c *call) tensor(i int) *tensor {
	t, ok := c.arg(i).(*tensor)
	if c.require(ok); !ok {
		return newConstant([]float64{0}, 1)
	}
	return t
}

// row returns a signal that is a single vector.
func (c *call) row(i int) *tensor {
	t := c.tensor(i)
	c.require(t.last != nil && t.isRow())
	return t
}

// constant also takes a number.
func (c *call) constant(i int) *tensor {
	if n, ok := c.arg(i).(float64); ok {
		return newConstant([]float64{n})
	}
	t := c.tensor(i)
	t.memory.read = true
	if c.require(t.last == nil && !t.memory.isState); t.last != nil {
		return newConstant([]float64{0}, 1)
	}
	return t
}

// weights returns a constant of n values, or nil for None.
func (c *call) weights(i, n int) []float32 {
	if c.arg(i) == nil {
		return nil
	}
	t := c.constant(i)
	c.require(t.len() == n)
	narrowed := make([]float32, len(t.data))
	for i, v := range t.data {
		narrowed[i] = float32(v)
	}
	return narrowed
}

func (c *call) number(i int, otherwise float64) float64 {
	if c.arg(i) == nil {
		return otherwise
	}
	n, ok := asNumber(c.arg(i))
	c.require(ok)
	return n
}

// integer limits the number, as "to the end" is written as the largest int64.
func (c *call) integer(i, otherwise int) int {
	return int(min(max(c.number(i, float64(otherwise)), math.MinInt32), math.MaxInt32))
}

// list returns a call whose arguments are the items of this one's argument.
func (c *call) list(i int) *call {
	items, ok := c.arg(i).([]value)
	c.require(ok)
	return &call{machine: c.machine, args: items}
}

func (c *call) integers(i int) []int {
	list := c.list(i)
	integers := make([]int, len(list.args))
	for i := range integers {
		integers[i] = list.integer(i, 0)
	}
	c.require(!list.bad)
	return integers
}

// dimension returns an index among so many dimensions.
func (c *call) dimension(i, otherwise, dimensions int) int {
	d, ok := place(c.integer(i, otherwise), dimensions)
	c.require(ok)
	return d
}

// then returns the signal that a step makes of x.
func (c *call) then(x *tensor, step Step, shape ...int) *tensor {
	if c.require(x.last != nil) {
		c.steps++
	}
	step.previous = x.last
	return newSignal(&step, shape...)
}

// operation gives the result of a call, which counts only if the call is not bad.
type operation func(*call) value

func (m *machine) operate(name string, args []value) value {
	if name == "ops.prim.RaiseException" {
		m.failf("it raises an error for a batch of one observation")
	}
	c := &call{machine: m, args: args}
	if items, ok := c.arg(0).([]value); ok && name == "torch.broadcast_tensors" {
		m.spend(len(items))
		return broadcast(items)
	}
	plain := strings.TrimPrefix(name, "torch.")
	changes := strings.HasSuffix(plain, "_") && !strings.HasSuffix(plain, "__")
	if changes {
		plain = strings.TrimSuffix(plain, "_")
	}
	result := c.perform(name, findOperation(plain))
	target, isTensor := c.arg(0).(*tensor)
	switch {
	case name == "torch.copy_" && c.saveState():
	case (changes || listChanges[plain]) && (!isTensor || target.last == nil):
		m.failf("it changes a constant, a list or a part of a tensor in place, with %s", name)
	case changes:
		target.memory.version++
		if changed, ok := result.(*tensor); ok && changed.memory != target.memory {
			target.shape, target.last, target.version = changed.shape, changed.last, target.memory.version
			return target
		} else if ok {
			target.memory.version-- // it has the values that it had
			target.shape = changed.shape
		}
	}
	return result
}

// listChanges work in place, though their names do not say so.
var listChanges = map[string]bool{
	"append": true, "extend": true, "insert": true, "pop": true, "remove": true, "clear": true, "reverse": true, "_set_item": true,
}

func (c *call) perform(name string, op operation) value {
	for _, arg := range c.args {
		items, isList := arg.([]value)
		if !isList {
			items = []value{arg}
		}
		c.spend(len(items))
		if i := slices.IndexFunc(items, func(v value) bool { return is[unknown](current(v)) }); i >= 0 {
			return current(items[i])
		}
		for _, item := range items {
			if t, ok := item.(*tensor); ok && (t.last != nil || !isQuery(name)) {
				c.numbers -= t.len()
			}
		}
	}
	if op == nil || c.err != nil {
		return unknown("it uses " + name)
	}
	if result := op(c); !c.bad {
		return result
	}
	return unknown("it uses " + name + " in a way that is not supported")
}

func isQuery(name string) bool { return queries[strings.TrimPrefix(name, "torch.")] != nil }

func findOperation(name string) operation {
	for _, table := range []map[string]operation{queries, reshapings, arithmetic, layers} {
		if op := table[name]; op != nil {
			return op
		}
	}
	return nil
}
