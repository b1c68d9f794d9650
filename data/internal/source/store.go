package source

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

// A Store is a tree of named arrays: an HDF5 file, an archive, or the columns of a table.
type Store interface {
	Kind(path string) (hdf5.Kind, error)
	List(group string) ([]string, error)
	Text(path, attribute string) (string, error)
	Close() error
	Array(path string) (*Array, error)
}

// A Tree is a store of arrays that are listed beforehand. A name with slashes is a path in groups.
type Tree struct {
	Files  []io.Closer // that it reads from
	arrays map[string]func() (*Array, error)
	groups map[string][]string
}

// NewTree returns an empty tree, which closes these files with itself.
func NewTree(files ...io.Closer) *Tree {
	return &Tree{Files: files, arrays: map[string]func() (*Array, error){}, groups: map[string][]string{}}
}

// Add lists an array, which is opened when it is asked for.
func (t *Tree) Add(path string, open func() (*Array, error)) {
	t.arrays[path] = open
	for path != "" {
		slash := strings.LastIndex(path, "/")
		group := path[:max(0, slash)]
		t.groups[group], path = append(t.groups[group], path[slash+1:]), group
	}
}

// Hold lists an array that is open already.
func (t *Tree) Hold(path string, a *Array) {
	t.Add(path, func() (*Array, error) { return new(*a), nil })
}

func (t *Tree) Kind(path string) (hdf5.Kind, error) {
	switch {
	case t.arrays[path] != nil:
		return hdf5.Dataset, nil
	case t.groups[path] != nil:
		return hdf5.Group, nil
	}
	return hdf5.Missing, nil
}

func (t *Tree) List(group string) ([]string, error) {
	return slices.Compact(slices.Sorted(slices.Values(t.groups[group]))), nil
}

func (t *Tree) Text(string, string) (string, error) { return "", nil }

func (t *Tree) Array(path string) (*Array, error) {
	if t.arrays[path] == nil {
		return nil, Refusal(path, "is missing; write the file again")
	}
	return t.arrays[path]()
}

func (t *Tree) Close() (err error) {
	for _, file := range t.Files {
		err = errors.Join(err, file.Close())
	}
	return err
}
