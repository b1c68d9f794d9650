package torch

import "slices"

// trace is what a step's Go code asked of libtorch while it was captured, and what it was answered.
// The tensors that the step made appear as stand-ins: negative handles, counted in the order of their making.
type trace []tracedCall

type tracedCall struct {
	name          string
	noGrad        bool
	args, results []int64
}

// run makes the calls eagerly. It returns the tensor behind each stand-in, owned by s.
func (t trace) run(s *Scope) (made standIns) {
	for _, call := range t {
		results, complaint := callOperator(s.session.thread, findOperator(call.name), !call.noGrad, made.resolve(slices.Clone(call.args)))
		if complaint != "" {
			refused(call.name, complaint)
		}
		eachHandle(results, func(handle *int64) { made.add(s.adopt(*handle)) })
	}
	return made
}

// standIns holds the real handle for each stand-in.
type standIns []int64

func isStandIn(handle int64) bool { return handle < 0 }

func (made *standIns) add(handle int64) (standIn int64) {
	*made = append(*made, handle)
	return -int64(len(*made))
}

func (made standIns) real(standIn int64) int64 { return made[-standIn-1] }

// resolve replaces the stand-ins among some words by real handles.
func (made standIns) resolve(words []int64) []int64 {
	eachHandle(words, func(handle *int64) {
		if isStandIn(*handle) {
			*handle = made.real(*handle)
		}
	})
	return words
}

// eachHandle visits the tensors among encoded arguments or results.
func eachHandle(words []int64, visit func(handle *int64)) {
	for i := 0; i < len(words); i += 2 {
		switch words[i] {
		case kindTensor:
			visit(&words[i+1])
		case kindString, kindKeyword:
			i += int(words[i+1]+7) / 8
		}
	}
}

// pass is one run of a step's Go code, which writes a trace or follows one.
type pass struct {
	mode    passMode
	scope   *Scope // the step's own
	trace   trace
	matched int // calls so far, while it follows
	made    standIns
	parting string // where it left the trace
}

type passMode int

const (
	writing   passMode = iota // calls go to libtorch, and into the trace
	following                 // calls are compared with the trace, and answered from it; nothing is computed
	eager                     // calls only go to libtorch
)

// writeTrace calls body in s, and returns what it did.
func writeTrace(s *Scope, body func(s *Scope)) trace {
	p := &pass{mode: writing, scope: s}
	s.session.pass = p
	defer func() { s.session.pass = nil }()
	body(s)
	return p.trace
}

// follow calls body in s. If that makes just the calls of the trace, it computes nothing and the
// caller must replay them. Otherwise its work is done eagerly, and parting says where it first differed.
func (t trace) follow(s *Scope, body func(s *Scope)) (same bool, parting string) {
	n, p := s.session, &pass{mode: following, scope: s, trace: t}
	n.pass = p
	defer func() {
		n.pass = nil
		if p.mode == eager {
			n.countSteps(-1)
		}
	}()
	body(s)
	if p.matched < len(t) {
		p.part()
	}
	return p.mode == following, p.parting
}

// part leaves the trace, if the pass still follows it: the calls that have only been answered are now made.
func (p *pass) part() {
	if p.mode != following {
		return
	}
	p.mode, p.parting = eager, callSite()
	p.scope.session.countSteps(1)
	p.made = p.trace[:p.matched].run(p.scope)
}

// call stands in for [callOperator].
func (p *pass) call(name string, args []int64) (results []int64, complaint string) {
	n := p.scope.session
	if p.mode == following && p.matched < len(p.trace) {
		if next := &p.trace[p.matched]; next.name == name && next.noGrad == n.noGrad && slices.Equal(next.args, args) {
			p.matched++
			return next.results, ""
		}
	}
	args = slices.Clone(args) // parting uses the session's words
	p.part()
	results, complaint = callOperator(n.thread, findOperator(name), !n.noGrad, p.made.resolve(slices.Clone(args)))
	if p.mode == writing && complaint == "" {
		results = slices.Clone(results)
		eachHandle(results, func(handle *int64) { *handle = p.made.add(*handle) })
		p.trace = append(p.trace, tracedCall{name, n.noGrad, args, results})
	}
	return results, complaint
}

// outlivedBy reports whether a scope is one of those around the step. Its tensors must be real.
func (p *pass) outlivedBy(s *Scope) bool { return s.depth < p.scope.depth }

// adopt is [Scope.adopt] for a stand-in.
func (p *pass) adopt(s *Scope, standIn int64) int64 {
	if p.mode == following {
		return standIn
	}
	if handle := s.adopt(p.made.real(standIn)); p.outlivedBy(s) {
		return handle
	}
	return standIn
}

// untraced calls f, whose calls are the binding's own and make no tensors, without writing them down.
func (n *Session) untraced(f func()) {
	if p := n.pass; p != nil && p.mode == writing {
		p.mode = eager
		defer func() { p.mode = writing }()
	}
	f()
}
