package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/internal/atomicfile"
)

const writtenBy = "Written by forage report, which replaces this file."

var files = []struct {
	name   string
	mark   string // Near the start of a file that a report wrote.
	render func(*report) ([]byte, error)
}{
	{"report.html", `<meta name="generator" content="forage report">`, (*report).page},
	{"report.md", writtenBy, (*report).markdown},
	{"report.tex", writtenBy, (*report).latex},
	{"report.csv", scoresHeader, (*report).scoresCSV},
	{"report-runs.csv", runsHeader, (*report).runsCSV},
}

// checkReplaceable refuses a folder in which someone else's file has one of a report's names.
func checkReplaceable(dir string) error {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		stat, err := os.Stat(path)
		if err != nil {
			continue // If it is more than absent, writing will say so.
		}
		if !stat.Mode().IsRegular() || !startsWithMark(path, f.mark) {
			return fmt.Errorf("%s was not written by forage report; move it, choose another folder with --out, or replace it with --force", path)
		}
	}
	return nil
}

func startsWithMark(path, mark string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return bytes.Contains(start, []byte(mark))
}

func (r *report) writeFiles(dir string) error {
	for _, f := range files {
		content, err := f.render(r)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, f.name)
		if err = os.MkdirAll(dir, 0o777); err == nil {
			err = atomicfile.WriteFile(path, content)
		}
		if cause := new(fs.PathError); errors.As(err, &cause) {
			err = fmt.Errorf("cannot write %s: %w", path, cause.Err)
		}
		if err != nil {
			return fmt.Errorf("%w; choose another folder with --out", err)
		}
		r.Files = append(r.Files, path)
	}
	return nil
}
