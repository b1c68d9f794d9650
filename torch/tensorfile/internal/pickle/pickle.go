// Package pickle decodes Python pickles, protocols 0 to 5, into inert records.
//
// A pickle is a program, which names functions and calls them. Here nothing is looked up and
// nothing is called: a call becomes an [Object] that notes the name and the arguments. Decoding
// takes time and memory in proportion to the input, whatever lengths the input claims.
package pickle

import (
	"bytes"
	"errors"
	"fmt"
)

// Global is the name of a class or function, such as "collections.OrderedDict".
type Global string

// The classes of the containers that pickle builds itself.
const (
	Dict  = "builtins.dict"
	List  = "builtins.list"
	Tuple = "builtins.tuple"
	Set   = "builtins.set"
)

// Object is a container, or the result of a call that was not made. Other values are nil, bool,
// int64, *big.Int, float64, string, []byte and [Global]. Objects may be shared, and form cycles.
type Object struct {
	Class string
	Args  []any // of the call
	Items []any // of a list, tuple or set, or appended after the call
	Pairs []any // keys and values in turn
	State any   // what Python would pass to __setstate__
}

// maxOpcodes bounds memory, as one byte can ask for a new object.
const maxOpcodes = 1 << 24

type machine struct {
	data       []byte
	pos        int
	stack      []any
	marks      []int
	memo       map[uint64]any
	persistent func(id any) (any, error)
	err        error // the first; once set, reads and pops give zeros
}

// Decode reads the pickle at the start of data, and returns what follows it too. Persistent ids
// are replaced by what persistent returns. Byte strings share memory with data.
func Decode(data []byte, persistent func(id any) (any, error)) (value any, rest []byte, err error) {
	m := machine{data: data, memo: map[uint64]any{}, persistent: persistent}
	for range maxOpcodes {
		start := m.pos
		op := byte(m.uint(1))
		if op == '.' {
			value = m.pop()
		} else if m.err == nil && !m.literal(op) && !m.build(op) && !m.shuffle(op) {
			m.failf("unknown opcode 0x%02x", op)
		}
		if m.err != nil {
			return nil, nil, fmt.Errorf("byte %d of the pickle: %w", start, m.err)
		}
		if op == '.' {
			return value, data[m.pos:], nil
		}
	}
	return nil, nil, fmt.Errorf("the pickle has more than %d items; save large arrays as tensors, not lists", maxOpcodes)
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) failf(format string, args ...any) { m.fail(fmt.Errorf(format, args...)) }

func (m *machine) take(n uint64) []byte {
	if n > uint64(len(m.data)-m.pos) {
		m.failf("truncated: %d bytes are needed and %d are left", n, len(m.data)-m.pos)
		return nil
	}
	m.pos += int(n)
	return m.data[m.pos-int(n) : m.pos : m.pos]
}

func (m *machine) uint(size uint64) (v uint64) {
	for i, b := range m.take(size) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

func (m *machine) line() string {
	end := bytes.IndexByte(m.data[m.pos:], '\n')
	if end < 0 {
		m.fail(errors.New("truncated: a line has no end"))
		return ""
	}
	return string(m.take(uint64(end) + 1)[:end])
}

func (m *machine) push(v any) { m.stack = append(m.stack, v) }

// popN removes the top n values, which must lie above the last mark.
func (m *machine) popN(n int) []any {
	values, from := make([]any, n), len(m.stack)-n
	if from < 0 || len(m.marks) > 0 && from < m.marks[len(m.marks)-1] {
		m.fail(errors.New("an opcode lacks its operands"))
		return values
	}
	copy(values, m.stack[from:])
	m.stack = m.stack[:from]
	return values
}

func (m *machine) pop() any { return m.popN(1)[0] }

func (m *machine) top() any {
	v := m.pop()
	m.push(v)
	return v
}

func (m *machine) popToMark() []any {
	if len(m.marks) == 0 {
		m.fail(errors.New("an opcode lacks its mark"))
		return nil
	}
	values := m.popN(len(m.stack) - m.marks[len(m.marks)-1])
	m.marks = m.marks[:len(m.marks)-1]
	return values
}
