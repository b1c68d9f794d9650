package hdf5

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"unsafe"

	"github.com/gofrs/flock"
)

// A File is an open HDF5 file. Errors name the object, and leave naming the file to the caller.
type File struct {
	handle id
	lock   *flock.Flock
	origin
}

// Is reports whether r holds HDF5's signature, at its start or after a user block.
func Is(r io.ReaderAt) bool {
	var signature [8]byte
	for offset := int64(0); offset < 1<<32; offset = max(512, 2*offset) {
		if _, err := r.ReadAt(signature[:], offset); err != nil {
			break
		}
		if string(signature[:]) == "\x89HDF\r\n\x1a\n" {
			return true
		}
	}
	return false
}

var errWriter = errors.New("another program has it open for writing; wait until that closes the file")

// Open opens a file for reading. It refuses one that a writer holds, and otherwise works on
// read-only file systems and on those without locks.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	// This is the lock that libhdf5 would take, but it gives up where locks do not work.
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	f := &File{lock: lock, origin: origin{path: path, size: info.Size()}}
	if locked, unsupported := lock.TryRLock(); !locked && unsupported == nil {
		err = errWriter
	} else {
		err = f.do(func(s *session) { f.handle = s.keep(s.openFile(path)) })
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return f, nil
}

func (s *session) openFile(path string) id {
	const readOnly = 0
	access := s.withoutLocks()
	if s.err != nil {
		return 0
	}
	file := s.open("H5Fopen", uintptr(text(path)), readOnly, access)
	switch {
	case s.err == nil:
	case strings.Contains(s.err.Error(), "already open for write"):
		s.err = fmt.Errorf("%w, or run `h5clear -s` on it if that program crashed", errWriter)
	case strings.Contains(s.err.Error(), "version number"):
		s.err = newerFormat(s.err)
	case strings.Contains(s.err.Error(), "truncated file"):
		s.err = errors.New("the file is truncated: it is shorter than its header says; copy or download it again")
	default:
		s.err = fmt.Errorf("not a readable HDF5 file (%w); it may be truncated or damaged, so copy it again", s.err)
	}
	return file
}

func newerFormat(cause error) error {
	return fmt.Errorf("is damaged, or in a newer format than this libhdf5 knows (%w). If h5py opens it, save it again with "+
		"libver=(\"earliest\", \"v110\") in place of \"latest\", or let Forage use h5py's own libhdf5 with `forage setup --route pip`", cause)
}

func (s *session) withoutLocks() id {
	access := s.open("H5Pcreate", constant("H5P_CLS_FILE_ACCESS_ID"))
	if symbol("H5Pset_file_locking") != nil {
		const use, ignoreWhereDisabled = 0, 1
		s.call("H5Pset_file_locking", access, use, ignoreWhereDisabled)
	}
	return access
}

// Close ends the use of the file, and finishes writing it. Closing twice is harmless.
func (f *File) Close() error {
	return f.do(func(s *session) {
		if f.handle == 0 {
			return
		}
		s.call("H5Fclose", f.handle)
		if f.lock != nil {
			s.err = errors.Join(s.err, f.lock.Close())
		}
		*f = File{}
	})
}

// A Kind says what a path leads to.
type Kind int

// The kinds of object.
const (
	Missing Kind = iota
	Group
	Dataset
)

// Kind says what is at a path. A link that leads nowhere is an error.
func (f *File) Kind(path string) (kind Kind, err error) {
	err = f.at(path, func(s *session) {
		for end := range len(path) + 1 {
			if (end == len(path) || path[end] == '/') && end > 0 {
				if kind = s.kind(f.handle, path[:end]); kind != Group && end < len(path) {
					kind = Missing
					return
				}
			}
		}
	})
	return kind, err
}

func (s *session) kind(file id, path string) Kind {
	if s.call("H5Lexists", file, uintptr(text(path)), 0) == 0 {
		return Missing
	}
	return map[int]Kind{2: Group, 5: Dataset}[s.call("H5Iget_type", s.object(file, path))]
}

// object opens a group or a dataset, and explains a broken link.
func (s *session) object(file id, path string) id {
	if s.err != nil {
		return 0
	}
	object := s.open("H5Oopen", file, uintptr(text("/"+path)), 0)
	if s.err == nil {
		return object
	}
	link := make([]byte, 4096)
	switch {
	case strings.Contains(s.err.Error(), "bad version number"):
		s.err = newerFormat(s.err)
	case int32(invoke("H5Lget_val", file, uintptr(text("/"+path)), uintptr(first(link)), uintptr(len(link)), 0)) < 0:
		s.err = fmt.Errorf("cannot be opened (%w); the file may be damaged", s.err)
	case link[0] == 0: // an external link starts with a byte of flags
		s.err = fmt.Errorf("is a broken external link into %q; put that file beside this one", untilZero(link[1:]))
	default:
		s.err = fmt.Errorf("is a broken link to %q; write the file again", untilZero(link))
	}
	return 0
}

// List returns the names in a group, sorted. The root group is "".
func (f *File) List(group string) (names []string, err error) {
	err = f.at(group, func(s *session) { names = s.links(s.object(f.handle, group)) })
	slices.Sort(names)
	return names, err
}

// Text returns an object's attribute if that is one string, and otherwise "".
func (f *File) Text(path, attribute string) (value string, err error) {
	err = f.at(path, func(s *session) {
		object := s.object(f.handle, path)
		if s.call("H5Aexists", object, uintptr(text(attribute))) == 0 {
			return
		}
		a := s.open("H5Aopen", object, uintptr(text(attribute)), 0)
		stored := s.open("H5Aget_type", a)
		if s.call("H5Tget_class", stored) != classString || s.count("H5Sget_simple_extent_npoints", s.open("H5Aget_space", a)) != 1 {
			return
		}
		if s.call("H5Tis_variable_str", stored) > 0 {
			var address unsafe.Pointer
			s.call("H5Aread", a, stored, uintptr(unsafe.Pointer(&address)))
			value = takeString(address)
		} else if size := s.count("H5Tget_size", stored); size <= maxBlockBytes {
			buffer := make([]byte, size)
			s.call("H5Aread", a, stored, uintptr(first(buffer)))
			value = untilZero(buffer)
		}
	})
	return value, err
}

// at runs a session whose error is about the object at path.
func (f *File) at(path string, work func(s *session)) error {
	err := f.do(work)
	if err != nil && path != "" {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

// Strings returns the values of a dataset of strings.
func (f *File) Strings(path string) (values []string, err error) {
	err = f.at(path, func(s *session) {
		dataset := s.object(f.handle, path)
		stored := s.open("H5Dget_type", dataset)
		n, size := product(s.shape(s.open("H5Dget_space", dataset))), s.count("H5Tget_size", stored)
		if n > 0 && (s.call("H5Tget_class", stored) != classString || size == 0 || n > maxBlockBytes/size) {
			s.failf("is not a list of strings of at most %d bytes in all", maxBlockBytes)
		}
		if s.requireWritten(dataset, 0); s.err != nil || n == 0 {
			return
		}
		if s.call("H5Tis_variable_str", stored) > 0 {
			addresses := make([]unsafe.Pointer, n)
			s.call("H5Dread", dataset, stored, 0, 0, 0, uintptr(first(addresses)))
			for _, address := range addresses {
				values = append(values, takeString(address))
			}
			return
		}
		buffer := make([]byte, n*size)
		s.call("H5Dread", dataset, stored, 0, 0, 0, uintptr(first(buffer)))
		for value := range slices.Chunk(buffer, size) {
			values = append(values, untilZero(value))
		}
	})
	return values, err
}
