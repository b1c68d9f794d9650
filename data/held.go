package data

import (
	"errors"
	"maps"
	"slices"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

// A tableStore is arrays that were opened, or made, beforehand.
type tableStore struct {
	arrays map[string]*array
	files  []store
}

func (s *tableStore) Kind(name string) (hdf5.Kind, error) {
	if s.arrays[name] != nil {
		return hdf5.Dataset, nil
	}
	return hdf5.Missing, nil
}

func (s *tableStore) List(string) ([]string, error)       { return slices.Sorted(maps.Keys(s.arrays)), nil }
func (s *tableStore) Text(string, string) (string, error) { return "", nil }
func (s *tableStore) array(name string) (*array, error)   { return new(*s.arrays[name]), nil }

func (s *tableStore) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// heldArray returns an array whose values come, in pieces, from a function.
func heldArray[S float32 | float64](dtype string, shape []int, pieces func() ([][]S, error)) *array {
	return &array{shape: shape, dtype: dtype, scan32: scanHeld[float32](pieces), scan64: scanHeld[float64](pieces)}
}

func scanHeld[T, S float32 | float64](pieces func() ([][]S, error)) scanner[T] {
	return func(into func(int) []T) (total float64, err error) {
		all, err := pieces()
		for _, piece := range all {
			block := into(len(piece))
			for i, x := range piece {
				block[i] = T(x)
			}
			total += sum(piece)
		}
		return total, err
	}
}
