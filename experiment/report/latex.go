package report

import (
	"fmt"
	"strings"
)

// latexColumns is about what fits across a page in a small font.
const latexColumns = 88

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
