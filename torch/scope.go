package torch

// Scope owns tensors, generators and steps, and frees them together when it ends.
type Scope struct {
	session *Session
	depth   int // how many scopes enclose it
	handles []int64
	atEnd   []func()
	ended   bool
}

// With calls f in a new innermost scope, which ends when f returns or panics.
func (s *Scope) With(f func(s *Scope)) {
	n := s.open("With")
	n.checkThread("With")
	outer := n.innermost
	inner := &Scope{session: n, depth: outer.depth + 1}
	if last := len(n.spare) - 1; last >= 0 {
		inner.handles, n.spare = n.spare[last], n.spare[:last]
	}
	n.innermost = inner
	defer func() {
		defer func() { n.innermost = outer }()
		inner.end()
	}()
	f(inner)
}

// Make calls f in a new scope, and keeps only its result, in s.
func (s *Scope) Make(f func(s *Scope) Tensor) (result Tensor) {
	s.With(func(inner *Scope) { result = s.Keep(f(inner)) })
	return result
}

// Keep returns the same tensor, memory and history included, owned by s.
func (s *Scope) Keep(t Tensor) Tensor { return s.open("Keep").opIn(s, "forage::same", t) }

// Lasting returns the session's outermost scope, which ends only with [Session.Close].
func (s *Scope) Lasting() *Scope { return s.session.lasting }

// Device returns the device on which the scope makes tensors.
func (s *Scope) Device() Device { return s.session.options.Device }

// Session returns the session that the scope is part of.
func (s *Scope) Session() *Session { return s.session }

// open returns the session, after checking that the scope may be used.
func (s *Scope) open(op string) *Session {
	switch {
	case s == nil:
		fail(op, "the tensor is the zero Tensor")
	case s.ended:
		fail(op, "used after its scope ended; to outlive a scope, Keep it in an outer one")
	}
	return s.session
}

// adopt makes s the owner of a result, and returns the handle that its Tensor is to have.
func (s *Scope) adopt(handle int64) int64 {
	if isStandIn(handle) {
		return s.session.pass.adopt(s, handle)
	}
	if r := s.session.record; r != nil && r.outside(s) {
		r.refuse("it makes a tensor that outlives it")
	}
	s.handles = append(s.handles, handle)
	s.session.live++
	return handle
}

func (s *Scope) end() {
	defer func() {
		n := s.session
		s.ended = true
		n.live -= len(s.handles)
		n.spare = append(n.spare, s.handles[:0])
		freeHandles(s.handles)
		s.handles = nil
	}()
	for _, f := range s.atEnd {
		f()
	}
}
