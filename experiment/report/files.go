package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/forage-rl/forage/internal/atomicfile"
)

const writtenBy = "Written by forage report, which replaces this file."

var files = []struct {
	name  string
	mark  string // Near the start of a file that a report wrote.
	write func(*report, io.Writer) error
}{
	{"report.html", `<meta name="generator" content="forage report">`, whole((*report).page)},
	{"report.md", writtenBy, whole((*report).markdown)},
	{"report.tex", writtenBy, whole((*report).latex)},
	{"report.csv", scoresHeader, whole((*report).scoresCSV)},
	{"report-runs.csv", runsHeader, whole((*report).runsCSV)},
	{"report-curves.csv", curvesHeader, (*report).curvesCSV},
}

// whole writes a file that is made in memory.
func whole(render func(*report) ([]byte, error)) func(*report, io.Writer) error {
	return func(r *report, w io.Writer) error {
		content, err := render(r)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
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

// writeFiles writes them side by side, since the curves of a large sweep take seconds.
func (r *report) writeFiles(paths []string) error {
	failures := make([]error, len(files))
	var writers sync.WaitGroup
	for i, f := range files {
		writers.Go(func() { failures[i] = writeFile(paths[i], func(w io.Writer) error { return f.write(r, w) }) })
	}
	writers.Wait()
	r.Files = paths
	return cmp.Or(failures...)
}

func writeFile(path string, write func(io.Writer) error) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.Write(path, write)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	if err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	return nil
}
