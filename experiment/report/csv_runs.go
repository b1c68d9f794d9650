package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

const (
	runsHeader   = "folder,task,group,algo,seed,status,step,seconds,data_hashes,weights_sha256,error"
	curvesHeader = "folder,task,group,algo,seed,step,metric,value"
)

// A runColumn is one that follows those of runsHeader.
type runColumn struct {
	name string
	cell func(*run) string
}

// identity returns the cells that a run's rows start with.
func (r *run) identity() []string {
	return []string{csvText(r.Folder), csvText(r.Task), csvText(r.Group), csvText(r.Algo), fmt.Sprint(r.Seed)}
}

// runsCSV has a row per run, with its figures and the settings that set it apart.
func (r *report) runsCSV() ([]byte, error) {
	header := strings.Split(runsHeader, ",")
	columns := slices.Concat(r.figureColumns(), r.settingColumns())
	if len(r.searches) > 0 {
		columns = append(columns, runColumn{"search/role", func(r *run) string { return csvText(string(r.Role)) }}, runColumn{"search/score", scoreCell})
	}
	columns = slices.Insert(columns, 0, runColumn{"program", programCell})
	for _, column := range columns {
		if slices.Contains(header, column.name) {
			column.name = "settings/" + column.name // A user's algorithm may have any key.
		}
		header = append(header, csvText(column.name))
	}
	rows := [][]string{header}
	for _, run := range r.runs {
		progress := make([]string, 4)
		if info := run.Info; info != nil {
			progress = []string{fmt.Sprint(info.Step), fmt.Sprintf("%.1f", info.Seconds), csvText(dataHashes(info)), csvText(info.WeightsSHA256)}
		}
		row := slices.Concat(run.identity(), []string{csvText(string(run.Status))}, progress, []string{csvText(keypath.ShortenAll(run.Error))})
		for _, column := range columns {
			row = append(row, column.cell(run))
		}
		rows = append(rows, row)
	}
	return encodeCSV(rows)
}

func scoreCell(r *run) string {
	if r.Score == nil {
		return ""
	}
	return csvNumber(r.Score.Value)
}

// figureColumns has each final figure that any run has, and then the late means.
func (r *report) figureColumns() (columns []runColumn) {
	all := map[string]float64{}
	for _, run := range r.runs {
		maps.Copy(all, run.final)
	}
	cell := func(figures map[string]float64, key string) string {
		if value, has := figures[key]; has {
			return csvNumber(value)
		}
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		columns = append(columns, runColumn{key, func(run *run) string { return cell(run.final, key) }})
	}
	for _, m := range fromEvaluation {
		if _, has := all[m.key]; has {
			columns = append(columns, runColumn{"late/" + m.key, func(run *run) string { return cell(run.late, m.key) }})
		}
	}
	return columns
}

// settingColumns has each key with several values, and each that the user set and some runs lack.
func (r *report) settingColumns() (columns []runColumn) {
	first, having := map[string]string{}, map[string]int{}
	differs := map[string]bool{}
	var given []string
	begun := 0
	for _, run := range r.runs {
		if run.Info == nil {
			continue
		}
		begun++
		given = append(given, run.Info.Given...)
		for key, value := range run.Info.Settings {
			text := config.Format(value)
			if having[key]++; having[key] == 1 {
				first[key] = text
			} else if first[key] != text {
				differs[key] = true
			}
		}
	}
	for _, key := range given {
		if having[key] < begun {
			differs[key] = true
		}
	}
	delete(differs, "seed") // It has a column in any case.
	for _, key := range slices.Sorted(maps.Keys(differs)) {
		columns = append(columns, runColumn{key, func(run *run) string { return run.settingCell(key) }})
	}
	return columns
}

func (r *run) settingCell(key string) string {
	if r.Info == nil {
		return ""
	}
	switch value := r.Info.Settings[key].(type) {
	case nil:
		return ""
	case string:
		return csvText(keypath.ShortenAll(value))
	default:
		return keypath.ShortenAll(config.Format(value))
	}
}

// curvesCSV has a row for each value that any run has logged. There may be millions, so the text that
// they share is encoded once.
func (r *report) curvesCSV(to io.Writer) error {
	w := bufio.NewWriterSize(to, 1<<16)
	fmt.Fprintln(w, curvesHeader)
	for _, run := range r.runs {
		identity, err := encodeCells(run.identity()...)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(run.curves)) {
			metric, err := encodeCells(csvText(name))
			if err != nil {
				return err
			}
			curve := run.curves[name]
			for i, step := range curve.steps {
				line := append(w.AvailableBuffer(), identity...)
				line = strconv.AppendInt(append(line, ','), step, 10)
				line = append(append(line, ','), metric...)
				line = strconv.AppendFloat(append(line, ','), curve.values[i], 'g', -1, 64)
				_, _ = w.Write(append(line, '\n')) // Flush returns the first error.
			}
		}
	}
	return w.Flush()
}

// encodeCells returns part of a row.
func encodeCells(cells ...string) ([]byte, error) {
	line, err := encodeCSV([][]string{cells})
	return bytes.TrimSuffix(line, []byte("\n")), err
}
