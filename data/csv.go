package data

import (
	"errors"
	"os"
)

type csvStore struct{ store }

func openCSV(*os.File, *Options) (*csvStore, error) {
	return nil, errors.New("not an HDF5 file or a NumPy archive; check the path")
}

func (p *plan) csv(root *finder, _ *csvStore, o *Options) error { return p.table(root, o) }
