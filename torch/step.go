package torch

import (
	"cmp"
	"fmt"
)

// Step is a function that does the same work on every call, which lets it be captured once and then
// replayed: on a GPU as a CUDA graph, and on the CPU as a bare list of kernels, with no dispatching,
// autograd or allocation. A replay gives the same bits as a plain call.
//
// A replay does not run the Go code. So the function must keep to fixed shapes and fixed Go
// numbers, and move no values between Go and tensors. Whatever changes between calls, such as a
// rate or a counter, lives in a tensor of an outer scope and is written in place; results leave
// the same way, with [Tensor.Set]. Generators draw fresh numbers on every replay.
//
// The first calls run plainly and are compared. They are real calls, so warming up leaves nothing
// to undo. A step that breaks the rules in them goes on running plainly, with a warning. Under
// [Options].Strict every call is compared, and such a step panics.
type Step struct {
	name  string
	scope *Scope
	body  func(s *Scope)

	plain bool    // nothing is to be checked or captured
	calls int     // recorded so far
	first *record // what the first call did
	graph *graph  // nil until it is captured
}

// warmUpCalls lets libraries finish their lazy set-up, which may not happen during capture.
const warmUpCalls = 3

// Step returns a step, owned by s, that calls body in a new scope. The name appears in messages.
func (s *Scope) Step(name string, body func(s *Scope)) *Step {
	options := s.open("Step").options
	return &Step{name: name, scope: s, body: body, plain: options.NoGraphs && !options.Strict}
}

// Captures reports whether the session's steps are captured and replayed.
func (n *Session) Captures() bool { return !n.options.NoGraphs && !n.options.Strict }

// Captured reports whether calls are now replayed from a graph.
func (p *Step) Captured() bool { return p.graph != nil && !p.plain }

// Run does the step's work once. Inside another step, it is simply part of that one.
func (p *Step) Run() {
	n := p.scope.open("Step")
	switch {
	case n.record != nil:
		p.scope.With(p.body)
	case p.Captured():
		for _, s := range p.first.scopes {
			s.open("step " + p.name)
		}
		p.graph.replay()
	default:
		p.call(n)
	}
}

// call runs the Go code.
func (p *Step) call(n *Session) {
	if !p.scope.Device().IsCUDA() {
		// Small operators must round as they do in a replay: see loops.h.
		n.control("count_steps", 1)
		defer n.control("count_steps", -1)
	}
	switch {
	case p.plain:
		p.scope.With(p.body)
	case p.calls < warmUpCalls || !n.Captures():
		p.check(n.recordCall(p.body))
	default:
		p.check(p.capture(n))
	}
}

func (p *Step) check(call *record) {
	if p.calls++; p.first == nil {
		p.first = call
	}
	problem := call.problemAgainst(p.first)
	if problem == "" {
		return
	}
	options := p.scope.session.options
	if options.Strict {
		fail("step "+p.name, "cannot be captured: %s", problem)
	}
	p.plain = true
	if options.Warn != nil {
		options.Warn(fmt.Sprintf("the step %q cannot be replayed, and so runs more slowly: %s", p.name, problem))
	}
}

// capture makes one call, and stores it.
func (p *Step) capture(n *Session) (call *record) {
	g := &graph{session: n, kind: "tape"}
	if p.scope.Device().IsCUDA() {
		g.kind = "graph"
	}
	g.address = n.control(g.kind + "_new")[0].(int64)
	p.scope.atEnd = append(p.scope.atEnd, func() { n.control(g.kind+"_free", g.address) })
	if err := g.capture(p.first.generators, func() { call = n.recordCall(p.body) }); err != nil {
		fail("step "+p.name, "capturing it failed; try with graphs off: %v", err)
	}
	p.graph = g
	return call
}

// graph is work that a device has stored: a "graph" in cuda.cc, or a "tape" in tape.cc.
type graph struct {
	session *Session
	kind    string
	address int64
}

func (g *graph) capture(generators []*Generator, work func()) (err error) {
	n, isCUDA := g.session, g.kind == "graph"
	for _, generator := range generators {
		if isCUDA {
			n.control("graph_register", g.address, generator)
		}
	}
	n.control(g.kind+"_begin", g.address)
	// The device must leave capture mode however the work ends, and a failure of the work is the one to report.
	func() {
		defer func() { err = cmp.Or(err, catch(func() { n.control(g.kind+"_end", g.address) })) }()
		err = catch(work)
	}()
	if err == nil && isCUDA {
		g.replay() // a GPU stores the kernels without running them
	}
	return err
}

func (g *graph) replay() { g.session.send("forage::"+g.kind+"_replay", []any{g.address}) }
