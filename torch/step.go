package torch

import "fmt"

// Step is a function that does the same work on every call, which lets a GPU replay it as one CUDA
// graph instead of launching its kernels one by one. The CPU simply calls it.
//
// A replay does not run the Go code. So the function must keep to fixed shapes and fixed Go
// numbers, and move no values between Go and tensors. Whatever changes between calls, such as a
// rate or a counter, lives in a tensor of an outer scope and is written in place; results leave
// the same way, with [Tensor.Set]. Generators draw fresh numbers on every replay.
//
// On a GPU the first calls run plainly and are compared. They are real calls, so warming up leaves
// nothing to undo. A step that breaks the rules goes on running plainly, with a warning; under
// [Options].Strict, on any device, it panics.
type Step struct {
	name  string
	scope *Scope
	body  func(s *Scope)

	plain bool    // nothing is to be checked or captured
	calls int     // recorded so far
	first *record // what the first call did
	graph graph   // nil until it is captured
}

// warmUpCalls lets libraries finish their lazy set-up, which may not happen during capture.
const warmUpCalls = 3

// Step returns a step, owned by s, that calls body in a new scope. The name appears in messages.
func (s *Scope) Step(name string, body func(s *Scope)) *Step {
	n := s.open("Step")
	return &Step{name: name, scope: s, body: body, plain: !n.Captures() && !n.options.Strict}
}

// Captures reports whether the session's steps are captured and replayed.
func (n *Session) Captures() bool { return n.newGraph != nil && !n.options.NoGraphs }

// Captured reports whether calls are now replayed from a graph.
func (p *Step) Captured() bool { return p.graph != nil && !p.plain }

// Run does the step's work once. Inside another step, it is simply part of that one.
func (p *Step) Run() {
	n := p.scope.open("Step")
	switch {
	case p.plain || n.record != nil:
		p.scope.With(p.body)
	case p.graph != nil:
		for _, s := range p.first.scopes {
			s.open("step " + p.name)
		}
		p.graph.replay()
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
		options.Warn(fmt.Sprintf("the step %q runs without a CUDA graph, and so more slowly: %s", p.name, problem))
	}
}

// capture stores one call's kernels without running them, and then replays them as that call.
func (p *Step) capture(n *Session) (call *record) {
	g := n.newGraph(p.scope)
	if err := catch(func() { g.capture(p.first.generators, func() { call = n.recordCall(p.body) }) }); err != nil {
		fail("step "+p.name, "capturing it as a CUDA graph failed; try with graphs off: %v", err)
	}
	p.graph = g
	g.replay()
	return call
}

// graph is work that a device can store and replay.
type graph interface {
	capture(generators []*Generator, work func())
	replay()
}

type cudaGraph struct {
	session *Session
	address int64
}

func newCUDAGraph(owner *Scope) graph {
	n := owner.session
	g := cudaGraph{n, n.control("graph_new")[0].(int64)}
	owner.atEnd = append(owner.atEnd, func() { n.control("graph_free", g.address) })
	return g
}

func (g cudaGraph) capture(generators []*Generator, work func()) {
	for _, generator := range generators {
		g.session.control("graph_register", g.address, generator)
	}
	g.session.control("graph_begin", g.address)
	// The stream must leave capture mode even if the work fails, and that failure is the one to report.
	err := catch(work)
	if ended := catch(func() { g.session.control("graph_end", g.address) }); err == nil {
		err = ended
	}
	if err != nil {
		panic(err)
	}
}

func (g cudaGraph) replay() { g.session.send("forage::graph_replay", []any{g.address}) }
