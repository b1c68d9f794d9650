// These tests hold README.md and the pages here to the product: their commands run, their YAML is
// used, their Go compiles, and their links lead somewhere.
package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

type page struct {
	path   string // From the repository's root.
	prose  []snippet
	blocks []snippet
}

// A snippet is a line of prose, a block of code, or code within a line.
type snippet struct {
	page     *page
	line     int
	language string // Of a block. An indented one has none.
	text     string
}

func (s snippet) String() string { return fmt.Sprintf("%s:%d", s.page.path, s.line) }

// name suits a subtest, as in -run 'Commands/sweeps.md:17'.
func (s snippet) name() string { return filepath.Base(s.String()) }

func inRepository(path ...string) string {
	return filepath.Join(append([]string{testenv.Root()}, path...)...)
}

func readPages(t *testing.T) []*page {
	t.Helper()
	paths, err := filepath.Glob(inRepository("docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	pages := []*page{readPage(t, "README.md")}
	for _, path := range paths {
		pages = append(pages, readPage(t, "docs/"+filepath.Base(path)))
	}
	return pages
}

func readPage(t *testing.T, path string) *page {
	t.Helper()
	text, err := os.ReadFile(inRepository(path))
	require.NoError(t, err)
	p, lines := &page{path: path}, strings.Split(string(text), "\n")
	for i := 0; i < len(lines); i++ {
		block := snippet{page: p, line: i + 1}
		if indent, language, fenced := strings.Cut(lines[i], "```"); fenced && strings.TrimSpace(indent) == "" {
			for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; i++ {
				block.text += strings.TrimPrefix(lines[i], indent) + "\n"
			}
			require.Less(t, i, len(lines), "%s: the block never ends", block)
			block.language = language
		} else if i > 0 && lines[i-1] == "" && strings.HasPrefix(lines[i], "    ") {
			for ; i < len(lines) && strings.HasPrefix(lines[i], "    "); i++ {
				block.text += lines[i][4:] + "\n"
			}
			i--
		} else {
			p.prose = append(p.prose, snippet{page: p, line: i + 1, text: lines[i]})
			continue
		}
		p.blocks = append(p.blocks, block)
	}
	return p
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// spans returns the code within the page's lines.
func (p *page) spans() (all []snippet) {
	for _, line := range p.prose {
		for _, match := range codeSpan.FindAllStringSubmatch(line.text, -1) {
			all = append(all, snippet{page: p, line: line.line, text: strings.ReplaceAll(match[1], `\|`, "|")})
		}
	}
	return all
}
