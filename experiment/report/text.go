package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/forage-rl/forage/agent/rundir"
)

const (
	writtenBy = "Written by forage report, which replaces this file."

	terminalColumns = 120
	latexColumns    = 88 // About what fits across a page in a small font.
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

func markdownText(text string) string {
	var b strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// cells returns the row's cells as escape writes them, with the best between open and close.
func cells(row []cell, escape func(string) string, open, close string) []string {
	texts := make([]string, len(row))
	for i, c := range row {
		if texts[i] = escape(c.Text); c.Best {
			texts[i] = open + texts[i] + close
		}
	}
	return texts
}

func (r *report) markdown() ([]byte, error) {
	b := fmt.Appendf(nil, "<!-- %s -->\n\n%s.\n\n", writtenBy, r.progress())
	for _, t := range r.tables() {
		b = fmt.Appendf(b, "**%s** %s.\n\n", t.Title, t.Caption)
		for n, row := range t.Rows {
			b = fmt.Appendf(b, "| %s |\n", strings.Join(cells(row, markdownText, "**", "**"), " | "))
			if n == 0 {
				b = fmt.Appendf(b, "|---|%s\n", strings.Repeat("--:|", len(row)-1))
			}
		}
		b = append(b, '\n')
	}
	for _, note := range r.Notes {
		b = fmt.Appendf(b, "- %s\n", markdownText(note))
	}
	return b, nil
}

// The braces around [ and * keep the \\ or the rule before them from taking them as an argument.
var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`,
	`|`, `\textbar{}`, `"`, `\texttt{"}`, "`", `\textasciigrave{}`, `[`, `{[}`, `*`, `{*}`, `±`, `$\pm$`,
)

func latexText(text string) string { return latexEscapes.Replace(oneLine(text)) }

// latexFigure is latexText for figures, in which a hyphen is a minus.
func latexFigure(text string) string { return strings.ReplaceAll(latexText(text), "-", "$-$") }

func (r *report) latex() ([]byte, error) {
	b := fmt.Appendf(nil, "%% %s\n%% It needs \\usepackage{booktabs}.\n", writtenBy)
	for _, t := range r.tables() {
		caption := t.Title + " " + t.Caption + "."
		if t.main {
			caption = strings.Join(append([]string{caption}, r.Notes...), " ")
		}
		for part, block := range t.blocks(latexColumns, paddedWidth) {
			if part > 0 {
				caption = t.Title + ", continued."
			}
			b = fmt.Appendf(b, "\n\\begin{table}[htbp]\n\\centering\\small\n\\caption{%s}\n", latexText(caption))
			b = fmt.Appendf(b, "\\begin{tabular}{l%s}\n\\toprule\n", strings.Repeat("r", len(block[0])-1))
			for n, row := range block {
				escape := latexFigure
				switch n {
				case 0:
					escape = latexText
				case 1, t.Tasks + 1:
					b = append(b, "\\midrule\n"...)
				}
				b = fmt.Appendf(b, "%s & %s \\\\\n", latexText(row[0].Text), strings.Join(cells(row[1:], escape, `\textbf{`, `}`), " & "))
			}
			b = append(b, "\\bottomrule\n\\end{tabular}\n\\end{table}\n"...)
		}
	}
	return b, nil
}
