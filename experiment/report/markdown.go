package report

import (
	"fmt"
	"strings"
)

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
