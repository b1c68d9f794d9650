package data

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/space"
)

// A store is a tree of named arrays: an HDF5 file, a NumPy archive or a CSV file's columns.
type store interface {
	Kind(path string) (hdf5.Kind, error)
	List(group string) ([]string, error)
	Text(path, attribute string) (string, error)
	Close() error
	array(path string) (*array, error)
}

// An array is numbers that have not been read yet.
type array struct {
	name   string       // its path, below the episode's group if it is in one
	part   string       // its name as a part of an observation or an action; empty for a plain array
	labels space.Fields // the parts of a plain array that we wrote
	shape  []int
	dtype  string
	dates  bool // its values are times that were written as dates

	scan32 scanner[float32]
	scan64 scanner[float64]
}

// A scanner reads an array in order, in blocks of whole rows. For each block it asks where that
// many values should go. It returns the sum of the values as they were stored.
type scanner[T any] func(into func(values int) []T) (sum float64, err error)

func (a *array) rows() int {
	if len(a.shape) == 0 {
		return 1
	}
	return a.shape[0]
}

func (a *array) width() int {
	width := 1
	for _, size := range a.shape[min(1, len(a.shape)):] {
		width *= size
	}
	return width
}

// each calls visit with every value and its index.
func (a *array) each(visit func(i int, value float64)) error {
	var block []float64
	done := 0
	flush := func() {
		for i, value := range block {
			visit(done+i, value)
		}
		done += len(block)
	}
	_, err := a.scan64(func(n int) []float64 {
		if flush(); cap(block) < n {
			block = make([]float64, n)
		}
		block = block[:n]
		return block
	})
	if err == nil {
		flush()
	}
	return err
}

type hdf5Store struct{ *hdf5.File }

func (s hdf5Store) array(path string) (*array, error) {
	a, err := s.Array(path)
	if err != nil {
		return nil, err
	}
	return &array{
		name: path, shape: a.Shape, dtype: a.Type(),
		scan32: func(into func(int) []float32) (float64, error) { return hdf5.Scan(a, into) },
		scan64: func(into func(int) []float64) (float64, error) { return hdf5.Scan(a, into) },
	}, nil
}

// mainFile returns the file that a path stands for: itself, or the one in a Minari folder.
func mainFile(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("no such file; check the path")
	case err != nil:
		return "", withoutPath(err)
	case info.IsDir():
		for _, dir := range []string{filepath.Join(path, "data"), path} {
			if info, err := os.Stat(filepath.Join(dir, minariFile)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(dir, minariFile), nil
			}
			if _, err := os.Stat(filepath.Join(dir, minariMetadata)); err == nil {
				return "", fmt.Errorf("a Minari folder without %s; for Arrow or Parquet, save it again with data_format=\"hdf5\"", minariFile)
			}
		}
		return "", fmt.Errorf("a folder, but not Minari's, which has data/%s; name a file in it", minariFile)
	case !info.Mode().IsRegular():
		return "", errors.New("not an ordinary file; save the data to one first")
	case info.Size() == 0:
		return "", errors.New("the file is empty; record or copy it again")
	}
	return path, nil
}

func withoutPath(err error) error {
	if pathError := new(fs.PathError); errors.As(err, &pathError) {
		return pathError.Err
	}
	return err
}

// openStore tells the container from the content.
func openStore(path string, o *Options) (store, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	var s store
	start := make([]byte, 4)
	if _, err = file.ReadAt(start, 0); errors.Is(err, io.EOF) {
		err = nil
	}
	switch {
	case err != nil:
	case string(start) == "PK\x03\x04" || string(start) == "PK\x05\x06":
		if s, err = openNPZ(file); err == nil {
			return s, nil // which reads from the file until it is closed
		}
	case string(start) == "\x89HDF" || hdf5.Is(file):
		var f *hdf5.File
		f, err = hdf5.Open(path)
		s = hdf5Store{f}
	default:
		if s, err = openCSV(file, o); err == nil {
			return s, nil
		}
	}
	return s, errors.Join(err, file.Close())
}
