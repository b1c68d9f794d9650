package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/forage-rl/forage/agent/rundir"
)

const (
	terminalColumns = 120
	maxFailures     = 10 // In the terminal; the page lists them all.
)

// oneLine keeps a name from breaking a table or steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// paddedWidth is the room that a cell takes, with the gap before it.
func paddedWidth(text string) int { return runewidth.StringWidth(oneLine(text)) + 3 }

// text returns what the terminal shows.
func (r *report) text() string {
	var b strings.Builder
	for _, t := range r.tables() {
		if !t.main {
			continue
		}
		fmt.Fprintf(&b, "%s %s\n\n", t.Title, t.Caption)
		for _, block := range t.blocks(terminalColumns, paddedWidth) {
			widths := columnWidths(block, paddedWidth)
			for n, row := range block {
				line := runewidth.FillRight(oneLine(row[0].Text), widths[0]-paddedWidth(""))
				for i, c := range row[1:] {
					line += runewidth.FillLeft(oneLine(c.Text), widths[i+1])
				}
				if n == 1 || n == t.Tasks+1 {
					b.WriteString(strings.Repeat("-", runewidth.StringWidth(line)) + "\n")
				}
				b.WriteString(line + "\n")
			}
			b.WriteString("\n")
		}
	}
	b.WriteString(r.progress() + ".\n")
	failures := 0
	for _, run := range r.runs {
		if run.Status == rundir.Failed {
			if failures++; failures <= maxFailures {
				fmt.Fprintf(&b, "Failed: %s: %s\n", oneLine(r.manifest.Path(run.Run)), oneLine(strings.ReplaceAll(run.Error, "\n", "; ")))
			}
		}
	}
	if failures > maxFailures {
		fmt.Fprintf(&b, "Failed: %d more, which the page lists.\n", failures-maxFailures)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "Note: %s\n", oneLine(note))
	}
	fmt.Fprintf(&b, "Wrote %s, and beside it CSV, Markdown and LaTeX.\n", oneLine(r.Files[0]))
	return b.String()
}
