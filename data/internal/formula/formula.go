// Package formula computes arithmetic over a table's columns, in the syntax of expr-lang.
//
// Every value is a float64, and a condition is 0 or 1. Text in quotes names a column.
package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/forage-rl/forage/internal/suggest"
)

// A Formula is a parsed expression.
type Formula struct {
	// Operands are the columns that it reads, each once, as they were written: cost, state.temp or obs[2].
	Operands []string

	root term
	err  error // the first, while it is parsed
}

// A term computes a part of a formula from the operands' values.
type term func(operands []float64) float64

// Parse reads an expression.
func Parse(text string) (*Formula, error) {
	tree, err := parser.Parse(text)
	if syntax, is := errors.AsType[*file.Error](err); is {
		return nil, fmt.Errorf("%s at character %d", syntax.Message, syntax.Column+1)
	} else if err != nil {
		return nil, err
	}
	f := &Formula{}
	f.root = f.compile(tree.Node)
	return f, f.err
}

// Value computes the formula. It is NaN if an operand is, so that no condition hides a missing value.
func (f *Formula) Value(operands []float64) float64 {
	if slices.ContainsFunc(operands, math.IsNaN) {
		return math.NaN()
	}
	return f.root(operands)
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func not(x float64) float64    { return truth(x == 0) }
func and(x, y float64) float64 { return truth(x != 0 && y != 0) }
func or(x, y float64) float64  { return truth(x != 0 || y != 0) }

var (
	prefixes = map[string]func(float64) float64{
		"-": func(x float64) float64 { return 0 - x }, // not -x, which has a negative zero
		"+": func(x float64) float64 { return x },
		"!": not, "not": not,
	}
	operators = map[string]func(x, y float64) float64{
		"+":  func(x, y float64) float64 { return x + y },
		"-":  func(x, y float64) float64 { return x - y },
		"*":  func(x, y float64) float64 { return x * y },
		"/":  func(x, y float64) float64 { return x / y },
		"%":  func(x, y float64) float64 { return x - y*math.Floor(x/y) },
		"<":  func(x, y float64) float64 { return truth(x < y) },
		"<=": func(x, y float64) float64 { return truth(x <= y) },
		">":  func(x, y float64) float64 { return truth(x > y) },
		">=": func(x, y float64) float64 { return truth(x >= y) },
		"==": func(x, y float64) float64 { return truth(x == y) },
		"!=": func(x, y float64) float64 { return truth(x != y) },
		"**": math.Pow, "^": math.Pow, "and": and, "&&": and, "or": or, "||": or,
	}
	functions = map[string]func(float64) float64{
		"abs": math.Abs, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round,
	}
	extremes = map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max}
)

func (f *Formula) compile(node ast.Node) term {
	if name, is := columnName(node); is {
		return f.operand(name)
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return constant(float64(n.Value))
	case *ast.FloatNode:
		return constant(n.Value)
	case *ast.BoolNode:
		return constant(truth(n.Value))
	case *ast.UnaryNode:
		if apply := prefixes[n.Operator]; apply != nil {
			return unary(apply, f.compile(n.Node))
		}
	case *ast.BinaryNode:
		if apply := operators[n.Operator]; apply != nil {
			return binary(apply, f.compile(n.Left), f.compile(n.Right))
		}
	case *ast.ConditionalNode:
		return choice(f.compile(n.Cond), f.compile(n.Exp1), f.compile(n.Exp2))
	case *ast.BuiltinNode:
		return f.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return f.call(n.Callee.String(), n.Arguments)
	}
	return f.fail(fmt.Errorf("%s is not arithmetic", node))
}

func columnName(node ast.Node) (name string, is bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.StringNode:
		return n.Value, true
	case *ast.MemberNode:
		owner, is := columnName(n.Node)
		switch property := n.Property.(type) {
		case *ast.StringNode:
			return owner + "." + property.Value, is
		case *ast.IntegerNode:
			return fmt.Sprintf("%s[%d]", owner, property.Value), is
		}
	}
	return "", false
}

func (f *Formula) operand(name string) term {
	if !slices.Contains(f.Operands, name) {
		f.Operands = append(f.Operands, name)
	}
	i := slices.Index(f.Operands, name)
	return func(operands []float64) float64 { return operands[i] }
}

func (f *Formula) call(name string, arguments []ast.Node) term {
	var terms []term
	for _, argument := range arguments {
		terms = append(terms, f.compile(argument))
	}
	switch {
	case functions[name] != nil && len(terms) == 1:
		return unary(functions[name], terms[0])
	case functions[name] != nil:
		return f.fail(fmt.Errorf("%s takes one argument", name))
	case extremes[name] != nil && len(terms) < 2:
		return f.fail(fmt.Errorf("%s takes two or more arguments, of one row", name))
	case extremes[name] != nil:
		extreme := terms[0]
		for _, other := range terms[1:] {
			extreme = binary(extremes[name], extreme, other)
		}
		return extreme
	}
	known := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(extremes)))
	return f.fail(suggest.Unknown("function", name, known))
}

func (f *Formula) fail(err error) term {
	if f.err == nil {
		f.err = err
	}
	return nil
}

func constant(x float64) term { return func([]float64) float64 { return x } }

func unary(apply func(float64) float64, x term) term {
	return func(operands []float64) float64 { return apply(x(operands)) }
}

func binary(apply func(x, y float64) float64, x, y term) term {
	return func(operands []float64) float64 { return apply(x(operands), y(operands)) }
}

func choice(condition, then, otherwise term) term {
	return func(operands []float64) float64 {
		if condition(operands) != 0 {
			return then(operands)
		}
		return otherwise(operands)
	}
}
