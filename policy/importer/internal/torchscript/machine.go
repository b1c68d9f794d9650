package torchscript

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// value is nil, a bool, a float64 for any number, a string, a []value for a list or tuple, or one of these types or *tensor.
type value any

type (
	// symbol is the name of an operation, function or type, or the start of one.
	symbol string
	// unknown is a value that cannot be worked out, with the reason.
	unknown string
	// module is an object of the archive, under its state-dict name.
	module struct {
		name  string
		value tensorfile.Value
	}
	method struct {
		of       *module
		function *function
	}
)

// machine follows the code for one size of observation. It keeps its first error, and then stops.
type machine struct {
	file    *tensorfile.File
	sources map[string][]line
	stored  map[string]tensorfile.Tensor
	loaded  map[string]*tensor

	steps         int // noted so far
	unsavedStates int // of recurrent layers, not yet written back
	depth         int
	work, numbers int // left
	err           error
}

// These keep a small file from taking much time or memory.
const (
	maxDepth     = 200
	maxWork      = 1 << 22
	spareNumbers = 1 << 22
	usesOfWeight = 4
)

func newMachine(file *tensorfile.File) *machine {
	m := &machine{
		file: file, work: maxWork, numbers: spareNumbers,
		sources: map[string][]line{}, stored: map[string]tensorfile.Tensor{}, loaded: map[string]*tensor{},
	}
	for _, t := range file.Tensors {
		m.stored[t.Name] = t
		m.numbers += usesOfWeight * t.Len()
	}
	return m
}

func (m *machine) failf(format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf(format, args...)
	}
}

func (m *machine) spend(work int) {
	if m.work -= work; m.work < 0 || m.numbers < 0 || m.depth > maxDepth {
		m.failf("its code is too long or too deeply nested to follow")
	}
}

// variables are those of one call.
type variables map[string]value

func (m *machine) run(f *function, args []value) value {
	vars := variables{}
	for i, parameter := range f.parameters {
		switch pieces := split(parameter, "="); {
		case len(parameter) == 0:
		case i < len(args):
			vars[parameter[0]] = args[i]
		case len(pieces) == 2:
			vars[parameter[0]] = m.evaluate(pieces[1], nil)
		default:
			vars[parameter[0]] = unknown("it takes " + parameter[0] + " besides the observation")
		}
	}
	result, _ := m.execute(f.body, vars)
	return result
}

func (m *machine) execute(lines []line, vars variables) (result value, returned bool) {
	for len(lines) > 0 && m.err == nil && !returned {
		m.spend(len(lines))
		tokens := lines[0].tokens
		var body, otherwise []line
		body, lines = block(lines)
		switch {
		case tokens[0] == "pass":
		case tokens[0] == "return":
			return m.evaluate(tokens[1:], vars), true
		case tokens[0] == "if" && len(tokens) > 1:
			if len(lines) > 0 && lines[0].tokens[0] == "else" {
				otherwise, lines = block(lines)
			}
			if !m.decide(m.evaluate(tokens[1:len(tokens)-1], vars)) {
				body = otherwise
			}
			result, returned = m.execute(body, vars)
		case len(body) > 0:
			m.failf("it has a %q statement", tokens[0])
		default:
			m.assign(split(tokens, "="), vars)
		}
	}
	return result, returned
}

func (m *machine) decide(condition value) bool {
	if reason, isUnknown := condition.(unknown); isUnknown {
		m.failf("%s", reason)
	}
	n, isNumber := asNumber(condition)
	if !isNumber {
		m.failf("it branches on a tensor")
	}
	return n != 0
}

// assign executes "targets = values", or an expression alone.
func (m *machine) assign(sides [][]string, vars variables) {
	result := m.evaluate(sides[len(sides)-1], vars)
	if len(sides) == 1 {
		return
	}
	targets := split(sides[0], ",")
	results := []value{result}
	if len(targets) > 1 || len(targets) == 1 && len(targets[0]) < len(sides[0]) {
		if results, _ = result.([]value); is[unknown](result) {
			results = slices.Repeat([]value{result}, len(targets))
		}
	}
	if len(results) != len(targets) {
		m.failf("it unpacks %d values into %d", len(results), len(targets))
		return
	}
	for i, target := range targets {
		if len(target) == 0 || len(target) > 1 && target[1] != ":" {
			m.failf("it changes the module as it acts")
			return
		}
		vars[target[0]] = results[i]
	}
}

func is[T any](v value) bool {
	_, ok := v.(T)
	return ok
}

// asNumber takes bools as 0 and 1, which is how a module's attributes give them.
func asNumber(v value) (float64, bool) {
	if v == true {
		return 1, true
	}
	n, ok := v.(float64)
	return n, ok || v == false
}
