package torchscript

import (
	"regexp"
	"slices"
	"strings"
)

// line is one statement, which may span several lines of text.
type line struct {
	indent int
	tokens []string
}

var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d[\d.]*(?:e[-+]?\d+)?|[\pL_][\pL\d_]*|\S`)

// maxSource is far above the code of any chain of layers.
const maxSource = 1 << 20

func splitLines(source string) (lines []line) {
	depth := 0
	for text := range strings.Lines(source) {
		tokens := token.FindAllString(text, -1)
		if len(tokens) == 0 {
			continue
		}
		if depth <= 0 {
			lines, depth = append(lines, line{indent: len(text) - len(strings.TrimLeft(text, " "))}), 0
		}
		last := &lines[len(lines)-1]
		last.tokens = append(last.tokens, tokens...)
		for _, t := range tokens {
			depth += nesting[t]
		}
	}
	return lines
}

var nesting = map[string]int{"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}

// block splits lines into the body of the first, and what follows that.
func block(lines []line) (body, rest []line) {
	end := 1
	for end < len(lines) && lines[end].indent > lines[0].indent {
		end++
	}
	return lines[1:end], lines[end:]
}

// find returns the first statement, not counting nested ones, that starts with these tokens.
func find(lines []line, start ...string) (head line, body []line) {
	for len(lines) > 0 {
		head = lines[0]
		if body, lines = block(lines); len(head.tokens) >= len(start) && slices.Equal(head.tokens[:len(start)], start) {
			return head, body
		}
	}
	return line{}, nil
}

// split cuts tokens at each separator that is outside brackets. A last empty piece is left out.
func split(tokens []string, separator string) (pieces [][]string) {
	depth, start := 0, 0
	for i, t := range tokens {
		if depth += nesting[t]; depth == 0 && t == separator {
			pieces, start = append(pieces, tokens[start:i]), i+1
		}
	}
	if start < len(tokens) {
		pieces = append(pieces, tokens[start:])
	}
	return pieces
}

// bracketed splits tokens that start with a bracket into what it encloses and what follows.
func bracketed(tokens []string) (inside, rest []string) {
	depth := 0
	for i, t := range tokens {
		if depth += nesting[t]; depth == 0 && i > 0 {
			return tokens[1:i], tokens[i+1:]
		}
	}
	return nil, nil
}

// function is a "def". A method's first parameter is its module.
type function struct {
	parameters [][]string // each a name, a type and perhaps a default
	body       []line
}

func findFunction(lines []line, name string) *function {
	head, body := find(lines, "def", name, "(")
	if head.tokens == nil {
		return nil
	}
	parameters, _ := bracketed(head.tokens[2:])
	return &function{split(parameters, ","), body}
}

// scope returns the source file that defines a name such as "__torch__.torch.nn.functional.elu", and its last word.
func (m *machine) scope(qualified string) (lines []line, name string) {
	dot := strings.LastIndex(qualified, ".")
	file := qualified[:max(dot, 0)]
	if m.sources[file] == nil {
		if source := m.file.Code[file]; len(source) > maxSource {
			m.failf("the code of %s has more than %d bytes", file, maxSource)
		} else {
			m.sources[file] = splitLines(source)
		}
	}
	m.spend(len(m.sources[file]))
	return m.sources[file], qualified[dot+1:]
}

func (m *machine) class(of *module) []line {
	lines, name := m.scope(of.value.Class())
	_, body := find(lines, "class", name)
	return body
}

func (m *machine) method(of *module, name string) *function { return findFunction(m.class(of), name) }

// hasHooks matters for the outermost module. The calls of an inner one's hooks are in the code.
func (m *machine) hasHooks(of *module) bool {
	return slices.ContainsFunc(m.class(of), func(l line) bool { return strings.HasPrefix(l.tokens[0], "__forward_") })
}
