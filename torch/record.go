package torch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// record is what one call of a step did: all that a CUDA graph would fix for good. The backward
// pass needs no lines of its own, since it follows from the forward one.
type record struct {
	session    *Session
	depth      int      // of the step's own scope
	lines      []string // each operator, with its arguments
	scopes     []*Scope // the outer scopes whose tensors and generators it used
	generators []Generator
	first      *record // the step's first call, unless this is it
	problem    string  // why a replay of the first call would not do
}

func (n *Session) recordCall(first *record, body func(s *Scope)) *record {
	r := &record{session: n, depth: n.innermost.depth + 1, first: first}
	n.control("watch_begin")
	n.record = r
	defer func() {
		n.record = nil
		if chain := n.control("watch_end")[0].(string); chain != "" {
			r.problem = cmp.Or(r.problem, "it reads a value back to the host, in "+chain)
		}
	}()
	n.innermost.With(body)
	r.problem = cmp.Or(r.problem, r.mismatch())
	return r
}

func (r *record) outside(s *Scope) bool { return s.depth < r.depth }

func (r *record) refuse(problem string) {
	if r.problem == "" {
		r.problem = problem + at(callSite())
	}
}

func (r *record) use(s *Scope) {
	if r.outside(s) && !slices.Contains(r.scopes, s) {
		r.scopes = append(r.scopes, s)
	}
}

// note takes each argument apart by type: keeping one, or handing it to fmt, would move all arguments
// to the heap, in calls that are not recorded too.
func (r *record) note(op string, args []any) {
	if op == "forage::seed_generator" || op == "forage::set_generator_state" {
		r.refuse("it seeds a generator")
	}
	line := op
	for _, arg := range args {
		eachTensor(arg, func(t Tensor) { line += " " + r.noteTensor(op, t) })
		switch v := arg.(type) {
		case *Generator:
			line += fmt.Sprintf(" generator@%x", v.handle)
			r.noteGenerator(*v)
		case Tensor, []Tensor:
		default:
			n := r.session
			n.words = n.words[:0]
			n.encode(op, arg)
			line += " " + describeWords(n.words)
		}
	}
	if i := len(r.lines); r.first != nil && i < len(r.first.lines) && line != r.first.lines[i] {
		r.refuse(fmt.Sprintf("operation %d was (%s) in the first call and is (%s) now", i+1, r.first.lines[i], line))
	}
	r.lines = append(r.lines, line)
}

func (r *record) noteTensor(op string, t Tensor) string {
	t.scope.open(op)
	var d description
	r.session.untraced(func() { d = t.describe() })
	if d.onCPU && t.scope.Device() != CPU {
		r.refuse("it gives " + op + " a tensor on the CPU")
	}
	text := fmt.Sprint(d.dtype, d.shape)
	if r.outside(t.scope) {
		r.use(t.scope)
		text += "@" + strconv.FormatInt(d.address, 16)
	}
	return text
}

func (r *record) noteGenerator(g Generator) {
	r.use(g.scope)
	if !r.outside(g.scope) {
		r.refuse("it makes a generator of its own")
	} else if !slices.Contains(r.generators, g) {
		r.generators = append(r.generators, g)
	}
}

// describeWords shows an encoded argument that is neither a tensor nor a generator.
func describeWords(words []int64) string {
	switch words[0] {
	case kindList:
		return fmt.Sprint(decode(nil, words[2:]))
	case kindKeyword:
		words[0] = kindString
	}
	return fmt.Sprint(decode(nil, words)...)
}

// mismatch compares a whole call with the first, and returns "" if they agree.
func (r *record) mismatch() string {
	switch {
	case r.first == nil:
		return ""
	case len(r.lines) != len(r.first.lines):
		return fmt.Sprintf("the first call had %d operations and this one has %d", len(r.first.lines), len(r.lines))
	case !slices.Equal(r.scopes, r.first.scopes):
		return "it uses a tensor that is made anew for each call"
	}
	return ""
}

// expired reports whether something that the call used has been freed.
func (r *record) expired() bool {
	return slices.ContainsFunc(r.scopes, func(s *Scope) bool { return s.ended })
}
