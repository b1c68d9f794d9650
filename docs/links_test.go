package docs

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

// links returns the targets in a line that are within the repository, from its root.
func links(line snippet) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line.text, "code"), -1) {
		if target := match[1]; target[0] == '#' {
			targets = append(targets, line.page.path+target)
		} else if !strings.Contains(target, "://") {
			targets = append(targets, path.Join(path.Dir(line.page.path), target))
		}
	}
	return targets
}

// anchors returns those that GitHub gives the page's headings.
func (p *page) anchors() (all []string) {
	for _, line := range p.prose {
		if match := heading.FindStringSubmatch(line.text); match != nil {
			all = append(all, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
		}
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	checked := 0
	for _, p := range readPages(t) {
		for _, line := range p.prose {
			for _, target := range links(line) {
				checked++
				file, anchor, _ := strings.Cut(target, "#")
				if _, err := os.Stat(inRepository(file)); err != nil {
					t.Errorf("%s: the link to %s leads to no file", line, target)
				} else if anchor != "" && path.Ext(file) == ".md" {
					assert.Contains(t, readPage(t, file).anchors(), anchor, "%s: %s has no such heading", line, file)
				}
			}
		}
	}
	assert.NotZero(t, checked)
}

var sourcePath = regexp.MustCompile(`^(\.ci|cmd|examples|experiment|internal|reproduce|scripts|sweeps)/[a-z0-9_./-]*$`)

func TestPathsInTheRepositoryExist(t *testing.T) {
	for _, p := range readPages(t) {
		for _, span := range p.spans() {
			if sourcePath.MatchString(span.text) {
				_, err := os.Stat(inRepository(span.text))
				assert.NoError(t, err, span.String())
			}
		}
	}
}

func TestTheREADMEsTableHasEveryPage(t *testing.T) {
	pages := readPages(t)
	_, manual, _ := strings.Cut(joined(pages[0].prose), "\n## Manual\n")
	manual, _, _ = strings.Cut(manual, "\n## ")
	listed := links(snippet{page: pages[0], text: manual})
	for _, p := range pages[1:] {
		assert.True(t, slices.Contains(listed, p.path), "add %s to the table under Manual in README.md", p.path)
	}
}

func joined(lines []snippet) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.text + "\n")
	}
	return text.String()
}
