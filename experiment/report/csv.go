package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/experiment/stats"
	"github.com/forage-rl/forage/internal/keypath"
)

const (
	scoresHeader = "task,group,algo,measure,runs,planned,mean,std,iqm,low,high,data"
	runsHeader   = "folder,task,group,algo,seed,status,step,seconds,data_hashes,weights_sha256,error"
)

// csvText gives an apostrophe to text that a spreadsheet would run, as metrics.csv does.
func csvText(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@'") == 0 {
		return "'" + text
	}
	return text
}

func csvNumber[T ~float64](x T) string {
	if !finite(float64(x)) {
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
	rows := [][]string{strings.Split(scoresHeader, ",")}
	for _, m := range measures {
		for _, t := range r.tasksWith(m) {
			for i, g := range r.Groups {
				if len(t.byGroup[i]) == 0 {
					continue
				}
				values := finals(t.byGroup[i], m)
				mean, std := stats.MeanStd(values)
				rows = append(rows, []string{
					csvText(t.name), csvText(g.Name), csvText(g.Algo), m.key, strconv.Itoa(len(values)), strconv.Itoa(len(t.byGroup[i])),
					csvNumber(mean), csvNumber(std), "", "", "", csvNumber(t.reference(m)),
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
			csvNumber(g.Mean), "", csvNumber(g.IQM), csvNumber(g.Low), csvNumber(g.High), "",
		})
	}
	return encodeCSV(rows)
}

// runsCSV has a row per run, and a column for each final figure that any run has.
func (r *report) runsCSV() ([]byte, error) {
	all := map[string]float64{}
	for _, run := range r.runs {
		maps.Copy(all, run.figures)
	}
	keys := slices.Sorted(maps.Keys(all))
	rows := [][]string{strings.Split(runsHeader, ",")}
	for _, key := range keys {
		rows[0] = append(rows[0], csvText(key))
	}
	for _, run := range r.runs {
		cause := keypath.ShortenAll(run.Error)
		row := []string{run.Folder, run.Task, run.Group, run.Algo, fmt.Sprint(run.Seed), string(run.Status), "", "", "", "", cause}
		if info := run.Info; info != nil {
			copy(row[6:], []string{fmt.Sprint(info.Step), fmt.Sprintf("%.1f", info.Seconds), dataHashes(info), info.WeightsSHA256})
		}
		for i := range row {
			row[i] = csvText(row[i])
		}
		for _, key := range keys {
			text := ""
			if value, ok := run.figures[key]; ok {
				text = csvNumber(value)
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return encodeCSV(rows)
}
