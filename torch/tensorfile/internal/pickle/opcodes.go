package pickle

import (
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// The comments give each opcode's name in Python's pickletools.

// literal runs op if it pushes a plain value.
func (m *machine) literal(op byte) bool {
	switch op {
	case 'N': // NONE
		m.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		m.push(op == 0x88)
	case 'K': // BININT1
		m.push(int64(m.uint(1)))
	case 'M': // BININT2
		m.push(int64(m.uint(2)))
	case 'J': // BININT
		m.push(int64(int32(m.uint(4))))
	case 0x8a: // LONG1
		m.push(long(m.take(m.uint(1))))
	case 0x8b: // LONG4
		m.push(long(m.take(m.uint(4))))
	case 'I', 'L': // INT, LONG
		m.push(m.decimal(m.line()))
	case 'G': // BINFLOAT
		m.push(math.Float64frombits(bits.ReverseBytes64(m.uint(8))))
	case 'F': // FLOAT
		v, err := strconv.ParseFloat(m.line(), 64)
		m.fail(errors.Unwrap(err))
		m.push(v)
	case 0x8c, 'U': // SHORT_BINUNICODE, SHORT_BINSTRING
		m.push(string(m.take(m.uint(1))))
	case 'X', 'T': // BINUNICODE, BINSTRING
		m.push(string(m.take(m.uint(4))))
	case 0x8d: // BINUNICODE8
		m.push(string(m.take(m.uint(8))))
	case 'V': // UNICODE
		m.push(unescape(m.line()))
	case 'C': // SHORT_BINBYTES
		m.push(m.take(m.uint(1)))
	case 'B': // BINBYTES
		m.push(m.take(m.uint(4)))
	case 0x8e, 0x96: // BINBYTES8, BYTEARRAY8
		m.push(m.take(m.uint(8)))
	case 'S': // STRING
		m.push(m.quoted(m.line()))
	case 'c': // GLOBAL
		m.push(m.global(m.line(), m.line()))
	case 0x93: // STACK_GLOBAL
		names := m.popN(2)
		module, _ := names[0].(string)
		name, _ := names[1].(string)
		m.push(m.global(module, name))
	default:
		return false
	}
	return true
}

// build runs op if it makes or fills an object.
func (m *machine) build(op byte) bool {
	switch op {
	case ')': // EMPTY_TUPLE
		m.push(&Object{Class: Tuple})
	case 0x85, 0x86, 0x87: // TUPLE1, TUPLE2, TUPLE3
		m.push(&Object{Class: Tuple, Items: m.popN(int(op - 0x84))})
	case 't': // TUPLE
		m.push(&Object{Class: Tuple, Items: m.popToMark()})
	case ']': // EMPTY_LIST
		m.push(&Object{Class: List})
	case 'l': // LIST
		m.push(&Object{Class: List, Items: m.popToMark()})
	case 0x8f: // EMPTY_SET
		m.push(&Object{Class: Set})
	case 0x91: // FROZENSET
		m.push(&Object{Class: Set, Items: m.popToMark()})
	case '}': // EMPTY_DICT
		m.push(&Object{Class: Dict})
	case 'd': // DICT
		pairs := m.popToMark()
		m.push(&Object{Class: Dict})
		m.addPairs(pairs)
	case 'a': // APPEND
		m.addItems(m.popN(1))
	case 'e', 0x90: // APPENDS, ADDITEMS
		m.addItems(m.popToMark())
	case 's': // SETITEM
		m.addPairs(m.popN(2))
	case 'u': // SETITEMS
		m.addPairs(m.popToMark())
	case 'b': // BUILD
		state := m.pop()
		m.target().State = state
	case 'R', 0x81: // REDUCE, NEWOBJ
		call := m.popN(2)
		m.call(call[0], m.arguments(call[1]))
	case 0x92: // NEWOBJ_EX
		call := m.popN(3)
		m.call(call[0], m.arguments(call[1]))
	case 'i': // INST
		m.call(m.global(m.line(), m.line()), m.popToMark())
	case 'o': // OBJ
		if call := m.popToMark(); len(call) > 0 {
			m.call(call[0], call[1:])
		}
	case 'Q': // BINPERSID
		m.load(m.pop())
	case 'P': // PERSID
		m.load(m.line())
	default:
		return false
	}
	return true
}

// shuffle runs op if it only moves values about.
func (m *machine) shuffle(op byte) bool {
	switch op {
	case 0x80: // PROTO
		if protocol := m.uint(1); protocol > 5 {
			m.failf("protocol %d is newer than 5", protocol)
		}
	case 0x95: // FRAME
		m.take(8)
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))
	case '0': // POP
		m.pop()
	case '1': // POP_MARK
		m.popToMark()
	case '2': // DUP
		m.push(m.top())
	case 0x94: // MEMOIZE
		m.memo[uint64(len(m.memo))] = m.top()
	case 'p', 'q', 'r': // PUT, BINPUT, LONG_BINPUT
		m.memo[m.memoKey(op-'p')] = m.top()
	case 'g', 'h': // GET, BINGET
		m.recall(m.memoKey(op - 'g'))
	case 'j': // LONG_BINGET
		m.recall(m.memoKey(2))
	default:
		return false
	}
	return true
}

// memoKey reads a key in one of its forms: text, one byte or four.
func (m *machine) memoKey(form byte) uint64 {
	if form > 0 {
		return m.uint(uint64(form * form))
	}
	key, err := strconv.ParseUint(m.line(), 10, 64)
	m.fail(errors.Unwrap(err))
	return key
}

func (m *machine) recall(key uint64) {
	v, ok := m.memo[key]
	if !ok {
		m.failf("item %d is used before it is defined", key)
	}
	m.push(v)
}

func (m *machine) target() *Object {
	o, ok := m.top().(*Object)
	if !ok {
		m.fail(errors.New("an opcode fills something that is not an object"))
		return &Object{}
	}
	return o
}

func (m *machine) addItems(items []any) {
	o := m.target()
	o.Items = append(o.Items, items...)
}

func (m *machine) addPairs(pairs []any) {
	if len(pairs)%2 != 0 {
		m.fail(errors.New("a key has no value"))
	}
	o := m.target()
	o.Pairs = append(o.Pairs, pairs...)
}

func (m *machine) arguments(v any) []any {
	tuple, ok := v.(*Object)
	if !ok {
		m.fail(errors.New("a call's arguments are not a tuple"))
		return nil
	}
	return tuple.Items
}

// call notes a call. A callee that is itself the result of a call leaves the class unnamed.
func (m *machine) call(callee any, args []any) {
	class, _ := callee.(Global)
	if class == "copyreg._reconstructor" && len(args) > 0 { // how protocols 0 and 1 make an instance
		class, _ = args[0].(Global)
		args = nil
	}
	m.push(&Object{Class: string(class), Args: args})
}

func (m *machine) load(id any) {
	if m.err == nil {
		v, err := m.persistent(id)
		m.fail(err)
		m.push(v)
	}
}

func (m *machine) global(module, name string) Global {
	if module == "" || name == "" || len(module)+len(name) > 1000 {
		m.fail(errors.New("a class has no proper name"))
		return ""
	}
	switch module { // Python 3 writes Python 2's names under protocol 2
	case "__builtin__":
		module = "builtins"
	case "copy_reg":
		module = "copyreg"
	}
	return Global(module + "." + name)
}

// long decodes a little-endian two's complement number.
func long(b []byte) any {
	b = slices.Clone(b)
	slices.Reverse(b)
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return narrow(n)
}

func narrow(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

func (m *machine) decimal(text string) any {
	if text == "00" || text == "01" {
		return text == "01"
	}
	if len(text) <= 4300 { // Python's own limit, as parsing is quadratic
		if n, ok := new(big.Int).SetString(strings.TrimSuffix(text, "L"), 10); ok {
			return narrow(n)
		}
	}
	m.failf("%.20q is not an integer", text)
	return nil
}

// unescape decodes Python's raw-unicode-escape: Latin-1, with \u and \U for the rest.
func unescape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, rest := rune(text[0]), text[1:]
		if strings.HasPrefix(text, `\u`) || strings.HasPrefix(text, `\U`) {
			if escaped, _, tail, err := strconv.UnquoteChar(text, 0); err == nil {
				r, rest = escaped, tail
			}
		}
		out.WriteRune(r)
		text = rest
	}
	return out.String()
}

// quoted decodes the repr of a Python 2 string.
func (m *machine) quoted(text string) string {
	if len(text) < 2 || text[0] != text[len(text)-1] {
		m.fail(errors.New("a string is not quoted"))
		return ""
	}
	quote, text := text[0], text[1:len(text)-1]
	var out []byte
	for len(text) > 0 && m.err == nil {
		r, _, tail, err := strconv.UnquoteChar(text, quote)
		m.fail(err)
		out, text = append(out, byte(r)), tail
	}
	return string(out)
}
