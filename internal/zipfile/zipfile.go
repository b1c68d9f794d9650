// Package zipfile reads the members of a zip that is in memory and cannot be trusted.
package zipfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Is reports whether data starts like a zip.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// Allowance returns how many bytes a file of this size may unfold into.
// Weights hardly compress, so real files stay far below it.
func Allowance(size int) int { return 512<<20 + 8*size }

// Archive is an open zip.
type Archive struct {
	Names   []string // of the members, in order
	data    []byte
	members map[string]*zip.File
}

// Open reads the directory, and refuses a zip whose members claim more than its [Allowance].
func Open(data []byte) (*Archive, error) {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names never become paths
		return nil, fmt.Errorf("the zip is truncated or damaged (%w); copy or save it again", err)
	}
	a, left := &Archive{data: data, members: map[string]*zip.File{}}, uint64(Allowance(len(data)))
	for _, f := range r.File {
		size := max(f.UncompressedSize64, f.CompressedSize64)
		if size > left {
			return nil, fmt.Errorf("the zip member %q claims %d bytes, more memory than a file of %d bytes may take", f.Name, size, len(data))
		}
		left -= size
		a.Names, a.members[f.Name] = append(a.Names, f.Name), f
	}
	return a, nil
}

// Has reports whether there is a member of that name.
func (a *Archive) Has(name string) bool { return a.members[name] != nil }

// Read returns a member after checking its checksum. One that is not compressed shares the zip's memory.
func (a *Archive) Read(name string) ([]byte, error) {
	f := a.members[name]
	if f == nil {
		return nil, fmt.Errorf("the zip lacks the member %q", name)
	}
	content, err := a.read(f)
	if err != nil {
		return nil, fmt.Errorf("the zip member %q is damaged (%w); copy or save the file again", name, err)
	}
	return content, nil
}

func (a *Archive) read(f *zip.File) ([]byte, error) {
	if f.Method != zip.Store {
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return io.ReadAll(r) // grows with what is there, and stops at the claimed size
	}
	start, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	if start < 0 || start > int64(len(a.data)) || f.UncompressedSize64 > uint64(int64(len(a.data))-start) {
		return nil, io.ErrUnexpectedEOF
	}
	content := a.data[start:][:f.UncompressedSize64:f.UncompressedSize64]
	if f.CRC32 != 0 && crc32.ChecksumIEEE(content) != f.CRC32 { // PyTorch can be told to write no checksums
		return nil, zip.ErrChecksum
	}
	return content, nil
}
