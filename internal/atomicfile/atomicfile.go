// Package atomicfile writes a file whole or not at all.
//
// The content goes to a hidden temporary file in the same folder, is flushed to the disk, and then
// takes the file's name in one step. A reader, or a machine that loses power, sees the old file or
// the new one. A failure leaves nothing behind; only a killed process does, and [Clean] removes that.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const tempPrefix = ".forage-tmp-"

// WriteFile replaces the file at path with data.
func WriteFile(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces the file at path with what write produces. The writer is buffered.
func Write(path string, write func(w io.Writer) error) error {
	return WritePath(path, func(temp string) error {
		file, err := os.OpenFile(temp, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(file, 1<<16)
		if err = write(buffered); err == nil {
			err = buffered.Flush()
		}
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
		return err
	})
}

// WritePath is [Write] for a library that opens files itself. It calls write with the path of an
// empty file, which write must fill or replace, and close.
//
// A new file gets ordinary permissions and a replaced one keeps its own. A symbolic link to a file
// stays a link, and that file is replaced.
func WritePath(path string, write func(temp string) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	old, statErr := os.Stat(target)
	if statErr == nil && !old.Mode().IsRegular() {
		return &fs.PathError{Op: "write", Path: path, Err: errors.New("it is a folder or a device; name a file")}
	}

	dir := filepath.Dir(target)
	temp := filepath.Join(dir, tempPrefix+rand.Text())
	defer func() { _ = os.Remove(temp) }() // After the rename there is nothing to remove.
	err := os.WriteFile(temp, nil, 0o666)
	if err == nil {
		err = write(temp)
	}
	if err == nil {
		err = flush(temp, os.O_WRONLY)
	}
	if err == nil && statErr == nil {
		_ = os.Chmod(temp, old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err == nil {
		err = os.Rename(temp, target)
	}
	if err != nil {
		return rename(err, temp, path)
	}
	return SyncDir(dir)
}

// SyncDir makes the names in a folder durable, where the file system and permissions allow it.
func SyncDir(dir string) error {
	err := flush(dir, os.O_RDONLY)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// IsTemp reports whether name is that of one of this package's temporary files.
func IsTemp(name string) bool { return strings.HasPrefix(name, tempPrefix) }

// Clean removes the temporary files that killed processes left in some folders. No other process may be
// writing there.
func Clean(dirs ...string) error {
	var errs []error
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		for _, entry := range entries {
			if IsTemp(entry.Name()) {
				errs = append(errs, os.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return errors.Join(errs...)
}

func flush(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// rename makes an error about the temporary file name the file that the user asked for.
func rename(err error, temp, path string) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == temp {
		return &fs.PathError{Op: "write", Path: path, Err: e.Err}
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok && e.Old == temp {
		return &fs.PathError{Op: "write", Path: path, Err: e.Err}
	}
	return err
}
