package report

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/forage-rl/forage/experiment/stats"
)

// scoresHeader is the start of the header, by which a report knows its own file.
const scoresHeader = "task,group,algo,measure,runs,planned,mean,std,iqm,low,high,data"

// csvText gives an apostrophe to text that a spreadsheet would run, as metrics.csv does.
func csvText(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@'") == 0 {
		return "'" + text
	}
	return text
}

func csvNumber[T ~float64](x T) string {
	if !plot.Finite(float64(x)) {
		return ""
	}
	return strconv.FormatFloat(float64(x), 'g', -1, 64)
}

func encodeCSV(rows [][]string) ([]byte, error) {
	var b bytes.Buffer
	err := csv.NewWriter(&b).WriteAll(rows)
	return b.Bytes(), err
}

// scoresCSV has a row per task, group and measure, and then one per group with no task.
func (r *report) scoresCSV() ([]byte, error) {
	rows := [][]string{strings.Split(scoresHeader+",rule", ",")}
	for _, m := range measures {
		for _, t := range r.tasksWith(m) {
			for i, g := range r.Groups {
				if len(t.byGroup[i]) == 0 {
					continue
				}
				values := scoresOf(t.byGroup[i], m)
				mean, std := stats.MeanStd(values)
				rows = append(rows, []string{
					csvText(t.name), csvText(g.Name), csvText(g.Algo), m.key, strconv.Itoa(len(values)), strconv.Itoa(len(t.byGroup[i])),
					csvNumber(mean), csvNumber(std), "", "", "", csvNumber(t.reference(m)), string(r.ruleOf(m)),
				})
			}
			for _, name := range publishedNames(m, []*task{t}) {
				rows = append(rows, []string{
					csvText(t.name), csvText(publishedLabel(name)), "", m.key, "", "",
					csvNumber(t.published(m, name)), "", "", "", "", csvNumber(t.reference(m)), "published",
				})
			}
		}
	}
	measure := r.Measure
	if r.mixesScales() {
		measure += " (pooled with no common scale)" // A CSV file has no other place for the note.
	}
	for _, g := range r.Groups {
		rows = append(rows, []string{
			"", csvText(g.Name), csvText(g.Algo), measure, strconv.Itoa(g.Runs), strconv.Itoa(g.Planned),
			csvNumber(g.Mean), "", csvNumber(g.IQM), csvNumber(g.Low), csvNumber(g.High), "", string(r.ruleOf(r.measure)),
		})
	}
	return encodeCSV(rows)
}
