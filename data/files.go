package data

import (
	"path/filepath"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

// Files returns every file that [Load] may read for a path: those of a Minari folder or a saved buffer, and
// those that an HDF5 file links to. Some may not exist.
func Files(path string) []string {
	if isRingFolder(path) {
		files := []string{filepath.Join(path, "info.txt")}
		for _, name := range ringNames {
			files = append(files, filepath.Join(path, name+".npz"))
		}
		return files
	}
	main, err := mainFile(path)
	if err != nil {
		return nil
	}
	files := []string{main}
	if filepath.Base(main) == minariFile {
		files = append(files, filepath.Join(filepath.Dir(main), minariMetadata))
	}
	linked, _ := hdf5.Guard(func() ([]string, error) { return hdf5.Linked(main), nil }) // Loading tells of damage.
	return append(files, linked...)
}

// MinariFiles returns the two that [Dataset.WriteMinari] writes for a folder, first the one with the episodes.
func MinariFiles(dir string) []string {
	return []string{filepath.Join(dir, "data", minariFile), filepath.Join(dir, "data", minariMetadata)}
}

// IsOwn reports whether Forage wrote an HDF5 file.
func IsOwn(path string) bool {
	format, _ := hdf5.Guard(func() (string, error) { // What cannot be read is nobody's.
		file, err := hdf5.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		return file.Text("", formatAttribute)
	})
	return format != ""
}
