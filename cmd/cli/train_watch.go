package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
)

var errWatcherStopped = errors.New("stopped by the callback")

// A watcher is how the Python package's callback follows a run. It prints each row of the log as a line of JSON,
// and reads an answer. Any other than "continue", or none, stops the run as a signal would.
type watcher struct {
	rows    *json.Encoder
	answers *bufio.Scanner
	stop    context.CancelCauseFunc
	row     watchedRow
}

// watchedRow has its numbers as text, since JSON has no NaN.
type watchedRow struct {
	Step    int64             `json:"step"`
	Metrics map[string]string `json:"metrics"`
}

func newWatcher(rows io.Writer, answers io.Reader, stop context.CancelCauseFunc) *watcher {
	return &watcher{json.NewEncoder(rows), bufio.NewScanner(answers), stop, watchedRow{Metrics: map[string]string{}}}
}

func (w *watcher) Log(step int64, values map[string]float64) error {
	if step != w.row.Step {
		w.EndRow()
	}
	w.row.Step = step
	for name, value := range values {
		w.row.Metrics[name] = strconv.FormatFloat(value, 'g', -1, 64)
	}
	return nil
}

func (w *watcher) EndRow() {
	if len(w.row.Metrics) == 0 {
		return
	}
	if w.rows.Encode(w.row) != nil || !w.answers.Scan() || w.answers.Text() != "continue" {
		w.stop(errWatcherStopped)
	}
	clear(w.row.Metrics)
}

func (*watcher) Close() error { return nil }
