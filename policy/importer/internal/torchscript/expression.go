package torchscript

import (
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/torch/tensorfile"
)

const unreadable = unknown("its code has an expression that is not understood")

// evaluate takes an atom with any attributes, calls and indices after it. TorchScript writes every operator as a call.
func (m *machine) evaluate(tokens []string, vars variables) value {
	m.depth++
	defer func() { m.depth-- }()
	if m.spend(len(tokens)); m.err != nil {
		return unreadable
	}
	if pieces := split(tokens, ","); len(pieces) != 1 || len(pieces[0]) < len(tokens) {
		return m.evaluateAll(pieces, vars)
	}
	v, rest := m.atom(tokens, vars)
	for len(rest) > 0 && m.err == nil {
		var inside []string
		switch {
		case rest[0] == "." && len(rest) > 1:
			v, rest = m.attribute(v, rest[1]), rest[2:]
		case rest[0] == "(":
			inside, rest = bracketed(rest)
			v = m.call(v, split(inside, ","), vars)
		case rest[0] == "[":
			inside, rest = bracketed(rest)
			v = item(v, m.evaluate(inside, vars))
		default:
			m.failf("%s", unreadable)
		}
	}
	return v
}

func (m *machine) evaluateAll(pieces [][]string, vars variables) []value {
	values := make([]value, len(pieces))
	for i, piece := range pieces {
		values[i] = m.evaluate(piece, vars)
	}
	return values
}

var keywords = variables{"None": nil, "True": true, "False": false}

func (m *machine) atom(tokens []string, vars variables) (v value, rest []string) {
	first := tokens[0]
	if v, ok := vars[first]; ok {
		return v, tokens[1:]
	}
	if v, ok := keywords[first]; ok {
		return v, tokens[1:]
	}
	if n, err := strconv.ParseFloat(strings.Join(tokens[:min(len(tokens), 3)], ""), 64); err == nil {
		return n, tokens[min(len(tokens), 3):]
	}
	if nesting[first] <= 0 {
		if text, err := strconv.Unquote(first); err == nil {
			return text, tokens[1:]
		}
		return symbol(first), tokens[1:]
	}
	inside, rest := bracketed(tokens)
	switch first {
	case "(":
		return m.evaluate(inside, vars), rest
	case "[":
		return m.evaluateAll(split(inside, ","), vars), rest
	default:
		return unknown("it uses a dict"), rest
	}
}

func item(container, index value) value {
	items, _ := container.([]value)
	n, isNumber := index.(float64)
	if i, ok := place(int(n), len(items)); ok && isNumber {
		return items[i]
	}
	if is[symbol](container) || is[unknown](container) { // the first is a type, such as List[int]
		return container
	}
	return unknown("it looks up an item in something other than a list")
}

// place resolves an index that may count from the end.
func place(i, length int) (int, bool) {
	if i < 0 {
		i += length
	}
	return i, i >= 0 && i < length
}

func (m *machine) attribute(of value, name string) value {
	switch of := of.(type) {
	case unknown:
		return of
	case symbol:
		if of == "CONSTANTS" {
			return m.load("constants." + strings.TrimPrefix(name, "c"))
		}
		return of + "." + symbol(name)
	case *module:
		return m.member(of, name)
	default:
		return unknown("it uses the attribute " + name)
	}
}

func (m *machine) member(of *module, name string) value {
	if f := m.method(of, name); f != nil {
		return method{of, f}
	}
	path := strings.TrimPrefix(of.name+"."+name, ".")
	switch name {
	case "training":
		return false
	case "_flat_weights": // a recurrent layer's second list of its parameters
		var weights []value
		for _, v := range of.value.Get("_flat_weights_names").Fields() {
			weight, _ := v.Text()
			weights = append(weights, m.load(strings.TrimSuffix(path, name)+weight))
		}
		m.spend(len(weights))
		return weights
	default:
		return m.saved(path, of.value.Get(name), true)
	}
}

// saved converts an attribute. Lists are read one level deep.
func (m *machine) saved(path string, v tensorfile.Value, mayBeList bool) value {
	if _, ok := m.stored[path]; ok {
		return m.load(path)
	}
	if n, ok := v.Number(); ok {
		return n
	}
	if text, ok := v.Text(); ok {
		return text
	}
	switch class := v.Class(); {
	case !v.Exists():
		return nil
	case strings.HasPrefix(class, "__torch__."):
		return &module{path, v}
	case mayBeList && (strings.HasPrefix(class, "torch.jit._pickle.") || class == "builtins.list" || class == "builtins.tuple"):
		var items []value
		for name, item := range v.Fields() {
			if m.spend(1); name != strconv.Itoa(len(items)) || m.err != nil {
				return unknown("it uses the dict " + path)
			}
			items = append(items, m.saved(path+"."+name, item, false))
		}
		return items
	default:
		return unknown("it uses " + path + ", which cannot be read")
	}
}

func (m *machine) call(callee value, pieces [][]string, vars variables) value {
	// These keywords change nothing, and the others that can be written are beyond the tables.
	pieces = slices.DeleteFunc(pieces, func(piece []string) bool {
		return slices.Contains([]string{"alpha=1", "beta=1"}, strings.Join(piece, ""))
	})
	args := make([]value, len(pieces))
	for i, piece := range pieces {
		if len(piece) > 1 && piece[1] == "=" {
			name, _ := callee.(symbol)
			if piece[0] == "out" {
				m.failf("it writes the result of %s into another tensor", name)
			}
			args[i] = unknown("it uses " + string(name) + " with " + piece[0])
		} else {
			args[i] = m.evaluate(piece, vars)
		}
	}
	switch callee := callee.(type) {
	case method:
		return m.run(callee.function, append([]value{callee.of}, args...))
	case symbol:
		if f := findFunction(m.scope(string(callee))); f != nil {
			return m.run(f, args)
		}
		return m.operate(string(callee), args)
	default:
		m.failf("it calls something that is not in the file")
		return unreadable
	}
}
