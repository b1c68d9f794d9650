// Package keypath decides which files the value of a key with the tag path stands for. Loaders, run records
// and sweeps share it, so that they agree on whether a word such as "walk" is a folder or a built-in name.
package keypath

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/forage-rl/forage/internal/textfile"
)

// Clips is the pattern for a folder's .txt and .json files that have Frames and are not hidden.
// Any other pattern is a list of globs, and the empty one allows no folder.
const Clips = ":clips"

const maxClipBytes = 1 << 30

// Exists reports whether a path is a file, or a folder in which the pattern takes one.
func Exists(path, pattern string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return err == nil && info.Mode().IsRegular()
	}
	for range inFolder(path, pattern) {
		return true
	}
	return false
}

// Files returns the path itself or, for a folder, the files in it that the pattern takes. A [Model] has more.
func Files(path, pattern string) (files []string, err error) {
	if pattern == Model && Exists(path, "") {
		return modelFiles(path), nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	for file, err := range inFolder(path, pattern) {
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// inFolder yields the files that a pattern takes, and an error for each that it cannot judge.
func inFolder(dir, pattern string) iter.Seq2[string, error] {
	globs := pattern
	if pattern == Clips {
		globs = "[^.]*"
	}
	return func(yield func(string, error) bool) {
		for glob := range strings.FieldsSeq(globs) {
			names, _ := fs.Glob(os.DirFS(dir), glob) // Only a malformed pattern fails.
			for _, name := range names {
				file := filepath.Join(dir, name)
				if taken, err := takes(file, pattern); (taken || err != nil) && !yield(file, err) {
					return
				}
			}
		}
	}
}

func takes(file, pattern string) (bool, error) {
	if pattern != Clips {
		return true, nil
	}
	if extension := strings.ToLower(filepath.Ext(file)); extension != ".txt" && extension != ".json" {
		return false, nil
	}
	text, err := textfile.Read(file, maxClipBytes)
	return strings.Contains(text, `"Frames"`), err
}

// Find looks for what an absolute path named before its project moved: the first of its [Places].
func Find(path, pattern, record string) (found string, ok bool) {
	places := Places(path, pattern, record)
	if len(places) == 0 {
		return "", false
	}
	return places[0], true
}

// Places returns all that a recorded path may stand for. After an absolute path itself come its tails, longest first,
// from each folder above the record that names it and then from the working directory. Nothing inside the record
// counts as a tail, since a run folder has files with the same names as every other run's.
func Places(path, pattern, record string) (places []string) {
	if filepath.IsAbs(path) && Exists(path, pattern) {
		places = append(places, path)
	}
	record, err1 := filepath.Abs(record)
	working, err2 := os.Getwd()
	if err1 != nil || err2 != nil {
		return places
	}
	var bases []string
	for dir := record; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		bases = append(bases, filepath.Dir(dir))
	}
	for _, base := range append(bases, working) {
		for tail := strings.TrimPrefix(filepath.Clean(path), "/"); tail != ""; _, tail, _ = strings.Cut(tail, "/") {
			if found := filepath.Join(base, tail); !strings.HasPrefix(found+"/", record+"/") && Exists(found, pattern) {
				places = append(places, found)
			}
		}
	}
	return places
}
