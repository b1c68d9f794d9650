package hdf5

import (
	"path/filepath"
	"slices"
	"unsafe"
)

// Linked returns the other files that a file's external links and virtual datasets lead to, however indirectly.
// It passes over whatever cannot be opened.
func Linked(path string) []string {
	files := []string{path}
	for i := 0; i < len(files); i++ {
		f, err := Open(files[i])
		if err != nil {
			continue
		}
		var names []string
		_ = f.do(func(s *session) { names = s.linksBelow(f.handle) })
		for _, name := range names {
			_ = f.do(func(s *session) {
				for _, file := range s.filesOf(s.object(f.handle, name)) {
					if file, err := filepath.EvalSymlinks(file); err == nil && !slices.Contains(files, file) {
						files = append(files, file)
					}
				}
			})
		}
		_ = f.Close() // It was only read.
	}
	return files[1:]
}

// filesOf returns the file that holds an object, and those of its sources if it is a virtual dataset.
func (s *session) filesOf(object id) []string {
	const dataset, virtual = 5, 3
	files := []string{s.name("H5Fget_name", object)}
	if s.call("H5Iget_type", object) != dataset {
		return files
	}
	properties := s.open("H5Dget_create_plist", object)
	if s.call("H5Pget_layout", properties) != virtual {
		return files
	}
	var sources uintptr
	s.call("H5Pget_virtual_count", properties, uintptr(unsafe.Pointer(&sources)))
	for i := range sources {
		if source := s.name("H5Pget_virtual_filename", properties, i); source != "." {
			files = append(files, s.findSource(files[0], source))
		}
	}
	return files
}
