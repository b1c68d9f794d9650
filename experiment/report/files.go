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

// sidePrefix starts the name of a file whose usual name is taken.
const sidePrefix = "forage-"

// choosePaths returns where each of the files goes, which is never over one that no report wrote.
func choosePaths(dir string, force bool) (paths []string, err error) {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if isForeign(path, f.mark) && !force {
			return nil, fmt.Errorf("%s was not written by forage report; move it, choose another folder with --out, "+
				"or add --force to write %s beside it", path, sidePrefix+f.name)
		} else if isForeign(path, f.mark) {
			path = filepath.Join(dir, sidePrefix+f.name)
		}
		if isForeign(path, f.mark) {
			return nil, fmt.Errorf("%s was not written by forage report; move it, or choose another folder with --out", path)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func isForeign(path, mark string) bool {
	stat, err := os.Stat(path) // If it is more than absent, writing will say so.
	return err == nil && (!stat.Mode().IsRegular() || !startsWithMark(path, mark))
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

func (r *report) writeFiles(paths []string) error {
	for i, f := range files {
		content, err := f.render(r)
		if err != nil {
			return err
		}
		path := paths[i]
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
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
