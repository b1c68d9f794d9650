package torch

import "fmt"

// Error is a failed operation. It is the value of the panic, and what [Run] and [Session.Do] return.
type Error struct {
	Op    string // the operator or method, with its tensors' shapes where they are known
	Cause string
}

func (e *Error) Error() string { return "torch: " + e.Op + ": " + e.Cause }

func fail(op, format string, args ...any) { panic(&Error{op, fmt.Sprintf(format, args...)}) }
