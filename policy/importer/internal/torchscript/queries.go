package torchscript

import "slices"

// queries are about shapes, lists and numbers, as in the checks that PyTorch's own modules make.
// The table is filled in init because getattr leads back to it.
var queries map[string]operation

func init() {
	second := func(c *call) value { return c.arg(1) }
	opaque := func(*call) value { return symbol("") }
	queries = map[string]operation{
		"annotate": second, "unchecked_cast": second,
		"uninitialized": opaque, "format": opaque, "warn": opaque, "ops.prim.device": opaque, "device": opaque,
		"getattr": func(c *call) value {
			name, ok := c.arg(1).(string)
			c.require(ok)
			return c.attribute(c.arg(0), name)
		},
		"ops.prim.NumToTensor": func(c *call) value { return c.constant(0) },
		"int":                  func(c *call) value { return float64(int64(c.scalar())) },
		"float":                func(c *call) value { return c.scalar() },
		"bool":                 func(c *call) value { return c.scalar() != 0 },
		"dim":                  func(c *call) value { return float64(len(c.tensor(0).shape)) },
		"len":                  func(c *call) value { return float64(len(c.list(0).args)) },
		"list":                 func(c *call) value { return c.list(0).args },
		"size":                 size,
		"__not__":              func(c *call) value { return c.number(0, 0) == 0 },
		"__is__":               func(c *call) value { return c.require(c.arg(1) == nil) && c.arg(0) == nil },
		"__isnot__":            func(c *call) value { return c.require(c.arg(1) == nil) && c.arg(0) != nil },
		"__contains__":         func(c *call) value { return slices.Contains(c.integers(0), c.integer(1, 0)) },
		"eq":                   func(c *call) value { return c.equal() },
		"ne":                   func(c *call) value { return !c.equal() },
		"lt":                   func(c *call) value { return c.number(0, 0) < c.number(1, 0) },
		"le":                   func(c *call) value { return c.number(0, 0) <= c.number(1, 0) },
		"gt":                   func(c *call) value { return c.number(0, 0) > c.number(1, 0) },
		"ge":                   func(c *call) value { return c.number(0, 0) >= c.number(1, 0) },
	}
}

func (c *call) scalar() float64 {
	t := c.constant(0)
	c.require(t.len() == 1)
	return t.data[0]
}

func (c *call) equal() bool {
	switch first := c.arg(0).(type) {
	case []value:
		return slices.Equal(c.integers(0), c.integers(1))
	case string:
		return first == c.arg(1)
	default:
		return c.number(0, 0) == c.number(1, 0)
	}
}

func size(c *call) value {
	var sizes []value
	for _, n := range c.tensor(0).shape {
		sizes = append(sizes, float64(n))
	}
	if len(c.args) > 1 {
		return item(sizes, c.arg(1))
	}
	return sizes
}
