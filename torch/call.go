package torch

import (
	"fmt"
	"math"
	"reflect"
	"strings"
)

// Arguments and results cross to C++ as words: a kind, then a value. bridge.cc is the other end.
const (
	kindNone int64 = iota
	kindTensor
	kindInt
	kindFloat
	kindBool
	kindString
	kindList
	kindGenerator
	kindKeyword
)

// Keyword names the argument of [Scope.Call] that follows it.
type Keyword string

// Call runs any operator by its name and overload in ATen's native_functions.yaml, such as "cumsum"
// or "topk" or "add.Tensor". An argument is a Tensor, []Tensor, *Generator, int, int64, []int, float32,
// float64, bool, string, DType, Device, [Keyword] or nil; the zero Tensor stands for None. Trailing
// arguments take their defaults. Call returns the operator's tensors in order, lists flattened, and
// a plain number as a tensor of no dimensions. They belong to the innermost scope.
// An operator that draws random numbers must be given a [Generator].
func (s *Scope) Call(name string, args ...any) []Tensor {
	n := s.open(name)
	words := n.invoke(name, args)
	tensors := make([]Tensor, 0, len(words)/2)
	for len(words) > 0 && words[0] == kindTensor { // the usual case, which decode would box
		tensors, words = append(tensors, Tensor{n.innermost.adopt(words[1]), n.innermost}), words[2:]
	}
	for _, result := range decode(n.innermost, words) {
		switch v := result.(type) {
		case Tensor:
			tensors = append(tensors, v)
		case nil:
			tensors = append(tensors, Tensor{})
		case float64:
			tensors = append(tensors, s.session.op("scalar_tensor", v, Float64, nil, s.Device()))
		case int64:
			tensors = append(tensors, s.session.op("scalar_tensor", v, Int64, nil, s.Device()))
		case bool:
			tensors = append(tensors, s.session.op("scalar_tensor", v, Bool, nil, s.Device()))
		default:
			fail(name, "returns a %T, which is not a tensor", v)
		}
	}
	return tensors
}

// Op is [Scope.Call] for an operator that returns one tensor.
func (s *Scope) Op(name string, args ...any) Tensor { return s.open(name).op(name, args...) }

// op calls an operator that returns one tensor. It is the hot path, and allocates nothing in Go.
func (n *Session) op(name string, args ...any) Tensor { return n.opIn(n.innermost, name, args...) }

func (n *Session) opIn(owner *Scope, name string, args ...any) Tensor {
	if p := n.pass; p != nil && p.outlivedBy(owner) {
		p.part()
	}
	words := n.invoke(name, args)
	if len(words) != 2 || words[0] != kindTensor {
		fail(name, "returns %d values, not one tensor; use Call", len(decode(n.innermost, words)))
	}
	return Tensor{owner.adopt(words[1]), owner}
}

// control calls one of the shim's own operators, which a step's record and trace leave out.
func (n *Session) control(name string, args ...any) []any {
	defer func(p *pass) { n.pass = p }(n.pass)
	n.pass = nil
	return decode(n.innermost, n.send("forage::"+name, args))
}

func (n *Session) invoke(name string, args []any) []int64 {
	if n.record != nil {
		n.record.note(name, args)
	}
	if n.measurement != nil {
		return n.measure(name, args)
	}
	return n.send(name, args)
}

func (n *Session) send(name string, args []any) []int64 {
	if n.innermost == nil {
		fail(name, "called outside Run or Do")
	}
	n.words = n.words[:0]
	for _, arg := range args {
		n.encode(name, arg)
	}
	results, complaint := n.dispatch(name)
	if complaint != "" {
		if n.thread == thisThread() && name != "forage::describe" {
			name += shapesOf(args)
		}
		refused(name, complaint)
	}
	return results
}

// dispatch calls an operator with the session's words.
func (n *Session) dispatch(name string) (results []int64, complaint string) {
	if n.pass != nil {
		return n.pass.call(name, n.words)
	}
	return callOperator(n.thread, findOperator(name), !n.noGrad, n.words)
}

func (n *Session) put(kind, value int64) { n.words = append(n.words, kind, value) }

func (n *Session) putText(kind int64, text string) {
	n.put(kind, int64(len(text)))
	start := len(n.words)
	n.words = append(n.words, make([]int64, (len(text)+7)/8)...)
	copy(bytesOf(n.words[start:]), text)
}

func (n *Session) putOwned(op string, kind, handle int64, owner *Scope) {
	if owner == nil {
		n.put(kindNone, 0)
		return
	}
	if owner.open(op) != n {
		fail(op, "the arguments belong to different sessions")
	}
	n.put(kind, handle)
}

func (n *Session) encode(op string, arg any) {
	switch v := arg.(type) {
	case nil:
		n.put(kindNone, 0)
	case Tensor:
		n.putOwned(op, kindTensor, v.handle, v.scope)
	case *Generator:
		n.putOwned(op, kindGenerator, v.handle, v.scope)
	case int:
		n.put(kindInt, int64(v))
	case int64:
		n.put(kindInt, v)
	case float32:
		n.put(kindFloat, int64(math.Float64bits(float64(v))))
	case float64:
		n.put(kindFloat, int64(math.Float64bits(v)))
	case bool:
		n.put(kindBool, 0)
		if v {
			n.words[len(n.words)-1] = 1
		}
	case DType:
		n.put(kindInt, int64(v))
	case string:
		n.putText(kindString, v)
	case Device:
		if n.measurement != nil {
			v = meta
		}
		n.putText(kindString, string(v))
	case Keyword:
		n.putText(kindKeyword, string(v))
	case []int:
		n.put(kindList, int64(len(v)))
		for _, item := range v {
			n.put(kindInt, int64(item))
		}
	case []Tensor:
		n.put(kindList, int64(len(v)))
		for _, t := range v {
			n.putOwned(op, kindTensor, t.handle, t.scope)
		}
	default:
		fail(op, "cannot pass a %v", reflect.TypeOf(arg))
	}
}

func decode(owner *Scope, words []int64) []any {
	values := make([]any, 0, len(words)/2)
	for len(words) > 0 {
		kind, word := words[0], words[1]
		words = words[2:]
		var value any
		switch kind {
		case kindTensor:
			value = Tensor{owner.adopt(word), owner}
		case kindGenerator:
			value = &Generator{handle: owner.adopt(word), scope: owner}
		case kindInt:
			value = word
		case kindFloat:
			value = math.Float64frombits(uint64(word))
		case kindBool:
			value = word != 0
		case kindString:
			value = string(bytesOf(words)[:word])
			words = words[(word+7)/8:]
		}
		values = append(values, value)
	}
	return values
}

// eachTensor visits the tensors among an operator's arguments.
func eachTensor(arg any, visit func(Tensor)) {
	switch v := arg.(type) {
	case Tensor:
		if v.Defined() {
			visit(v)
		}
	case []Tensor:
		for _, t := range v {
			if t.Defined() {
				visit(t)
			}
		}
	}
}

func shapesOf(args []any) string {
	var shapes []string
	for _, arg := range args {
		eachTensor(arg, func(t Tensor) { shapes = append(shapes, fmt.Sprint(t.Shape())) })
	}
	if shapes == nil {
		return ""
	}
	return " of " + strings.Join(shapes, ", ")
}
