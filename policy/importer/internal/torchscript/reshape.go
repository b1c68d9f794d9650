package torchscript

import "slices"

// reshapings move values about, or leave them as they are.
var reshapings = map[string]operation{
	"contiguous": same, "detach": same, "cpu": same, "to": convert, "dropout": dropout, "clone": clone,
	"view": reshape, "reshape": reshape, "flatten": flatten, "unflatten": unflatten, "squeeze": squeeze, "unsqueeze": unsqueeze,
	"select": selectIndex, "slice": slice, "chunk": chunk, "split": splitEvenly, "unbind": unbind,
	"lift_fresh": same, "cat": concatenateOne, "mean": reduceOnes, "sum": reduceOnes,
	"t": transpose, "numpy_T": transpose,
}

func same(c *call) value { return c.tensor(0) }

func clone(c *call) value {
	x := c.tensor(0)
	if x.last != nil {
		return newSignal(x.last, x.shape...)
	}
	return newConstant(c.constant(0).data, x.shape...)
}

// PyTorch's codes of element types.
const int64Code, float32Code, float64Code = 4, 6, 7

// convert takes a change of device, or one to a type that holds a float32 or a choice.
func convert(c *call) value {
	if i := slices.IndexFunc(c.args, is[float64]); i >= 0 {
		code, isChoice := c.number(i, 0), c.isSignal(0) && c.tensor(0).last.Kind == Argmax
		c.require(code == float32Code || code == float64Code || code == int64Code && isChoice)
	}
	c.require(!is[*tensor](c.arg(1)))
	return c.tensor(0)
}

func dropout(c *call) value {
	if c.number(1, 0) != 0 && c.number(2, 0) != 0 {
		return unknown("it applies dropout as in training")
	}
	return c.tensor(0)
}

// concatenateOne takes a list of one tensor, as from an ensemble of one.
func concatenateOne(c *call) value {
	items := c.list(0).args
	if !c.require(len(items) == 1) {
		return nil
	}
	return clone(c.with(items[0]))
}

// reduceOnes takes a mean or a sum over a dimension of size 1.
func reduceOnes(c *call) value {
	x, dimensions := c.tensor(0), c.integers(1)
	if !c.require(len(dimensions) == 1 && c.number(2, 0) == 0) {
		return nil
	}
	if d, ok := place(dimensions[0], len(x.shape)); !c.require(ok && x.shape[d] == 1) {
		return nil
	}
	return clone(c.with(squeeze(c.with(x, float64(dimensions[0])))))
}

// broadcast is torch.broadcast_tensors, which distributions apply to their mean and deviation. As it only repeats
// values, it leaves the widest known tensors as they are, even beside unknown ones.
func broadcast(items []value) []value {
	var shape []int
	for _, item := range items {
		if t, ok := item.(*tensor); ok && (t.len() > product(shape) || t.len() == product(shape) && len(t.shape) > len(shape)) {
			shape = t.shape
		}
	}
	results := slices.Clone(items)
	for i, item := range items {
		if t, ok := item.(*tensor); ok && !slices.Equal(t.shape, shape) {
			results[i] = unknown("it uses torch.broadcast_tensors")
		}
	}
	return results
}

// fit gives x a shape in which one size may be -1.
func (c *call) fit(x *tensor, shape []int) value {
	left := x.len()
	for _, size := range shape {
		if size != -1 && c.require(size > 0 && left%size == 0) {
			left /= size
		}
	}
	if i := slices.Index(shape, -1); i >= 0 {
		shape[i], left = left, 1
	}
	c.require(left == 1 && !slices.Contains(shape, -1))
	return x.view(shape...)
}

func reshape(c *call) value { return c.fit(c.tensor(0), c.integers(1)) }

func flatten(c *call) value {
	x := c.tensor(0)
	first, last := c.dimension(1, 0, len(x.shape)), c.dimension(2, -1, len(x.shape))
	if !c.require(first <= last) {
		return nil
	}
	return c.fit(x, slices.Concat(x.shape[:first], []int{-1}, x.shape[last+1:]))
}

func unflatten(c *call) value {
	x := c.tensor(0)
	if d := c.dimension(1, 0, len(x.shape)); !c.bad {
		return c.fit(x, slices.Concat(x.shape[:d], c.integers(2), x.shape[d+1:]))
	}
	return nil
}

func squeeze(c *call) value {
	x := c.tensor(0)
	var shape []int
	for d, size := range x.shape {
		if size != 1 || len(c.args) > 1 && d != c.dimension(1, 0, len(x.shape)) {
			shape = append(shape, size)
		}
	}
	return x.view(shape...)
}

func unsqueeze(c *call) value {
	x := c.tensor(0)
	if d := c.dimension(1, 0, len(x.shape)+1); !c.bad {
		return x.view(slices.Concat(x.shape[:d], []int{1}, x.shape[d:])...)
	}
	return nil
}

// take returns the view from start to end along the dimension d.
func (c *call) take(x *tensor, d, start, end int) *tensor {
	if !c.require(start < end) || end-start == x.shape[d] {
		return x
	}
	var picks []int
	for i := range x.len() {
		if at := i / product(x.shape[d+1:]) % x.shape[d]; at >= start && at < end {
			picks = append(picks, i)
		}
	}
	c.spend(x.len())
	part := x.view(slices.Concat(x.shape[:d], []int{end - start}, x.shape[d+1:])...)
	part.stateOf = nil
	if x.last != nil {
		// The observation's size is found from the first matrix, which would not see all of it.
		c.require(hasMatrix(x.last))
		part.last = c.then(x, Step{Kind: Pick, Picks: picks}).last
		return part
	}
	part.data = make([]float64, len(picks))
	for i, pick := range picks {
		part.data[i] = x.data[pick]
	}
	return part
}

func hasMatrix(step *Step) bool {
	for step != nil && step.Layer.In == 0 {
		step = step.previous
	}
	return step != nil
}

// drop is take of one index, without its dimension.
func (c *call) drop(x *tensor, d, index int) *tensor {
	return c.take(x, d, index, index+1).view(slices.Concat(x.shape[:d], x.shape[d+1:])...)
}

func selectIndex(c *call) value {
	x := c.tensor(0)
	if d := c.dimension(1, 0, len(x.shape)); !c.bad {
		return c.drop(x, d, c.dimension(2, 0, x.shape[d]))
	}
	return nil
}

func slice(c *call) value {
	x := c.tensor(0)
	d := c.dimension(1, 0, len(x.shape))
	if !c.require(c.integer(4, 1) == 1) {
		return nil
	}
	bound := func(i, otherwise int) int {
		at, _ := place(c.integer(i, otherwise), x.shape[d])
		return min(max(at, 0), x.shape[d])
	}
	return c.take(x, d, bound(2, 0), bound(3, x.shape[d]))
}

func (c *call) pieces(length func(size int) int) value {
	x := c.tensor(0)
	d := c.dimension(2, 0, len(x.shape))
	var pieces []value
	if c.require(c.integer(1, 0) > 0) {
		size, step := x.shape[d], length(x.shape[d])
		for start := 0; start < size && c.err == nil; start += step {
			pieces = append(pieces, c.take(x, d, start, min(start+step, size)))
		}
	}
	return pieces
}

func chunk(c *call) value {
	return c.pieces(func(size int) int { return (size-1)/c.integer(1, 1) + 1 })
}

func splitEvenly(c *call) value { return c.pieces(func(int) int { return c.integer(1, 1) }) }

func unbind(c *call) value {
	x := c.tensor(0)
	d := c.dimension(1, 0, len(x.shape))
	var pieces []value
	for i := 0; !c.bad && c.err == nil && i < x.shape[d]; i++ {
		pieces = append(pieces, c.drop(x, d, i))
	}
	return pieces
}

func transpose(c *call) value {
	x := c.constant(0)
	if !c.require(len(x.shape) == 2) {
		return nil
	}
	rows, columns := x.shape[0], x.shape[1]
	t := newConstant(make([]float64, len(x.data)), columns, rows)
	t.name = x.name
	for i, v := range x.data {
		t.data[i%columns*rows+i/columns] = v
	}
	return t
}
