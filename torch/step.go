package torch

import "fmt"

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
//
// On a GPU, the first replays of a step that has a tensor over 8 MiB are each undone and repeated as a
// plain call. If the two differ, the step is captured again with its kernels in one chain.
type Step struct {
	name  string
	scope *Scope
	body  func(s *Scope)

	plain bool    // nothing is to be checked or captured
	chain bool    // a GPU is to run its kernels one after another
	calls int     // recorded so far
	first *record // what the first call did
	graph *graph  // nil until it is captured
	epoch int     // the session's, when those were recorded
}

// warmUpCalls lets libraries finish their lazy set-up, which may not happen during capture.
const warmUpCalls = 3

// Step returns a step, owned by s, that calls body in a new scope. The name appears in messages.
func (s *Scope) Step(name string, body func(s *Scope)) *Step {
	n := s.open("Step")
	step := &Step{name: name, scope: s, body: body, plain: n.options.NoGraphs && !n.options.Strict}
	if m := n.measurement; m != nil {
		m.steps = append(m.steps, step)
	}
	return step
}

// Captures reports whether the session's steps are captured and replayed.
func (n *Session) Captures() bool { return !n.options.NoGraphs && !n.options.Strict }

// Rerecord makes every step record its calls afresh. Call it between steps, after replacing a tensor that they use.
func (n *Session) Rerecord() { n.epoch++ }

// Captured reports whether calls are now replayed from a graph.
func (p *Step) Captured() bool { return p.graph != nil && !p.plain }

// Run does the step's work once. Inside another step, it is simply part of that one.
func (p *Step) Run() {
	n := p.scope.open("Step")
	if p.epoch != n.epoch {
		p.epoch, p.calls, p.first, p.graph = n.epoch, 0, nil, nil
	}
	switch {
	case n.record != nil:
		p.scope.With(p.body)
	case p.Captured():
		for _, s := range p.first.scopes {
			s.open("step " + p.name)
		}
		p.replay()
	default:
		p.runBody(func() { p.call(n) })
	}
}

// runBody calls f, which runs the step's Go code.
func (p *Step) runBody(f func()) {
	if n := p.scope.session; !p.scope.Device().IsCUDA() {
		// Small operators must round as they do in a replay: see loops.h.
		n.control("count_steps", 1)
		defer n.control("count_steps", -1)
	}
	f()
}

func (p *Step) call(n *Session) {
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
	if p.scope.session.options.Strict {
		fail("step "+p.name, "cannot be captured: %s", problem)
	}
	p.plain = true
	p.warn(fmt.Sprintf("the step %q cannot be replayed, and so runs more slowly: %s", p.name, problem))
}

// capture makes one call, and stores it.
func (p *Step) capture(n *Session) (call *record) {
	g := newGraph(n, p.first.generators)
	p.scope.atEnd = append(p.scope.atEnd, g.free)
	if err := g.capture(p.chain, func() { call = n.recordCall(p.body) }); err != nil {
		fail("step "+p.name, "capturing it failed; try with graphs off: %v", err)
	}
	p.graph = g
	if g.isCUDA() {
		p.replay() // a GPU stores the kernels without running them
	}
	return call
}

// replay runs the graph. While that is on trial, a plain call has the last word.
func (p *Step) replay() {
	g := p.graph
	if g.trials == 0 {
		g.replay()
		return
	}
	g.trials--
	if g.agreesWith(func() { p.runBody(func() { p.scope.With(p.body) }) }) {
		return
	}
	g.free()
	p.graph, p.chain = nil, true
	p.warn(fmt.Sprintf("the step %q is replayed as one chain of kernels, which is slower: side by side, they did not match a plain call", p.name))
}

func (p *Step) warn(message string) {
	if warn := p.scope.session.options.Warn; warn != nil {
		warn(message)
	}
}
