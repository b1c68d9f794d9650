package tensorfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/zipfile"
	"github.com/forage-rl/forage/torch/tensorfile/internal/pickle"
)

// reader holds what the pickles of one file share.
type reader struct {
	devices []string
	left    int                         // bytes that the file may still unfold into
	inline  map[*pickle.Object]*storage // storages that a plain pickle holds as bytes
}

func newReader(data []byte) *reader {
	return &reader{left: zipfile.Allowance(len(data)), inline: map[*pickle.Object]*storage{}}
}

// storage is the memory that tensors are views of.
type storage struct {
	key       string
	dtype     DType
	count     int
	data      []byte
	loaded    bool
	bigEndian bool
}

// storages are those of one pickle, by key.
type storages map[string]*storage

var storageClasses = map[DType]string{
	Float32: "FloatStorage", Float64: "DoubleStorage", Float16: "HalfStorage", BFloat16: "BFloat16Storage",
	Int64: "LongStorage", Int32: "IntStorage", Int16: "ShortStorage", Int8: "CharStorage",
	Uint8: "ByteStorage", Bool: "BoolStorage",
}

// storageType returns the element type of a class in torch, torch.cuda or torch.storage.
func storageType(class string) (DType, bool) {
	for dtype, name := range storageClasses {
		if strings.HasSuffix(class, "."+name) {
			return dtype, true
		}
	}
	return Uint8, strings.HasSuffix(class, "UntypedStorage")
}

// decode reads one pickle, and notes in s the storages that it refers to.
func (r *reader) decode(data []byte, s storages) (any, []byte, error) {
	return pickle.Decode(data, func(raw any) (any, error) {
		id := Value{raw}
		switch kind, _ := id.item(0).Text(); kind {
		case "module": // a legacy file's class, with its source
			return id.item(1).v, nil
		case "storage":
			return r.storage(id, s)
		default:
			return nil, errors.New("it refers to an object outside the file")
		}
	})
}

// storage resolves the id ("storage", type, key, device, count).
func (r *reader) storage(id Value, s storages) (*storage, error) {
	class := id.item(1).Class()
	key, hasKey := id.item(2).Text()
	device, _ := id.item(3).Text()
	count, hasCount := id.item(4).size()
	dtype, known := storageType(class)
	switch {
	case strings.HasPrefix(class, "torch.Q"):
		return nil, fmt.Errorf("quantised tensors (%s) are not supported; save the model before quantising it", class)
	case !known:
		return nil, fmt.Errorf("tensors of the type %q are not supported", class)
	case !hasKey || !hasCount || len(key) > maxName:
		return nil, errors.New("a storage has no key or no length")
	case id.item(5).Exists():
		return nil, errors.New("it has views of storages, from before PyTorch 0.4; save it again with a newer PyTorch")
	}
	if len(r.devices) < 64 && len(device) < 64 && !slices.Contains(r.devices, device) {
		r.devices = append(r.devices, device)
	}
	if count == 0 { // empty storages of different types may share a key
		return &storage{key: key, dtype: dtype, loaded: true}, nil
	}
	if s[key] == nil {
		s[key] = &storage{key: key, dtype: dtype, count: count}
	}
	if s[key].dtype != dtype || s[key].count != count {
		return nil, fmt.Errorf("the storage %q is described in two ways", key)
	}
	return s[key], nil
}

// fill gives a storage the start of data, and returns the rest.
func (s *storage) fill(data []byte) ([]byte, error) {
	if s.count > len(data)/s.dtype.Size() {
		return nil, fmt.Errorf("truncated: the storage %q claims %d elements of %s, and has %d bytes", s.key, s.count, s.dtype, len(data))
	}
	n := s.count * s.dtype.Size()
	s.data, s.loaded = data[:n:n], true
	return data[n:], nil
}

// zip reads what torch.save has written since PyTorch 1.6, and TorchScript archives.
func (r *reader) zip(data []byte) (*File, error) {
	archive, err := zipfile.Open(data)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(archive.Names, func(name string) bool {
		return strings.HasSuffix("/"+name, "/data.pkl") && strings.Count(name, "/") <= 1
	})
	if i < 0 {
		return nil, fmt.Errorf("%w: a zip with no data.pkl, so not from torch.save", ErrFormat)
	}
	folder := strings.TrimSuffix(archive.Names[i], "data.pkl")
	root, err := r.zipRecord(archive, folder, "data")
	if err != nil {
		return nil, err
	}
	if !archive.Has(folder + "constants.pkl") {
		return r.file("torch-zip", field{value: root})
	}
	// Freezing a module, or tracing a function, moves the weights among the constants.
	constants, err := r.zipRecord(archive, folder, "constants")
	if err != nil {
		return nil, err
	}
	f, err := r.file("torchscript", field{value: root}, field{name: "constants", value: constants})
	if err != nil {
		return nil, err
	}
	if f.Code, err = readCode(archive, folder+"code/"); err != nil {
		return nil, err
	}
	return f, nil
}

func readCode(archive *zipfile.Archive, folder string) (map[string]string, error) {
	code := map[string]string{}
	for _, name := range archive.Names {
		if path, ok := strings.CutSuffix(name, ".py"); ok && strings.HasPrefix(path, folder) {
			text, err := archive.Read(name)
			if err != nil {
				return nil, err
			}
			code[strings.ReplaceAll(path[len(folder):], "/", ".")] = string(text)
		}
	}
	return code, nil
}

// zipRecord reads name.pkl, and the storages in the folder of that name.
func (r *reader) zipRecord(archive *zipfile.Archive, folder, name string) (Value, error) {
	data, err := archive.Read(folder + name + ".pkl")
	if err != nil {
		return Value{}, err
	}
	s := storages{}
	root, _, err := r.decode(data, s)
	if err != nil {
		return Value{}, err
	}
	var order []byte
	if archive.Has(folder + "byteorder") {
		if order, err = archive.Read(folder + "byteorder"); err != nil {
			return Value{}, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if data, err = archive.Read(folder + name + "/" + key); err == nil {
			_, err = s[key].fill(data)
		}
		if err != nil {
			return Value{}, err
		}
		s[key].bigEndian = bytes.Equal(order, []byte("big"))
	}
	return Value{root}, nil
}

// pickles reads a legacy torch.save file, or a plain pickle.
func (r *reader) pickles(data []byte) (*File, error) {
	first, rest, err := r.decode(data, storages{})
	switch {
	case err != nil && (data[0] != 0x80 || len(data) > 1 && data[1] > 5):
		return nil, errNoCheckpoint
	case err != nil:
		return nil, err
	case !isLegacyMagic(first):
		return r.file("pickle", field{value: Value{first}})
	}
	root, err := r.legacy(rest)
	if err != nil {
		return nil, err
	}
	return r.file("torch-legacy", field{value: root})
}

func isLegacyMagic(v any) bool {
	n, ok := v.(*big.Int)
	return ok && n.BitLen() < 128 && n.Text(16) == "1950a86a20f9469cfc6c"
}

// legacy reads what follows the magic number: pickles of the version, the system, the object and
// the storages' keys, and then each storage's length and bytes, which are always little-endian.
func (r *reader) legacy(data []byte) (Value, error) {
	var records [4]Value
	var err error
	s := storages{}
	for i := range records {
		if records[i].v, data, err = r.decode(data, s); err != nil {
			return Value{}, err
		}
	}
	for _, item := range records[3].items() {
		key, _ := Value{item}.Text()
		if len(data) < 8 {
			return Value{}, fmt.Errorf("truncated: the file ends before the storage %q", key)
		}
		count := le.Uint64(data)
		data = data[8:]
		if s[key] == nil && count == 0 {
			continue
		}
		if s[key] == nil || count != uint64(s[key].count) {
			return Value{}, fmt.Errorf("the storage %q has %d elements, which is not what its tensors expect", key, count)
		}
		if data, err = s[key].fill(data); err != nil {
			return Value{}, err
		}
	}
	return records[2], nil
}

// storageOf returns a tensor's storage. Under plain pickle.dump, that is a legacy file of its own.
func (r *reader) storageOf(v Value) (*storage, error) {
	if o := v.object(); o.Class == "torch.storage._load_from_bytes" {
		if r.inline[o] == nil {
			data, _ := v.arg(0).Bytes()
			if err := r.spend(2 * len(data)); err != nil {
				return nil, err
			}
			_, rest, err := r.decode(data, storages{})
			if err == nil {
				v, err = r.legacy(rest)
			}
			if err != nil {
				return nil, err
			}
			r.inline[o], _ = v.v.(*storage)
		}
		v = Value{r.inline[o]}
	}
	if s, _ := v.v.(*storage); s != nil && s.loaded {
		return s, nil
	}
	return nil, errors.New("its storage is not in the file")
}

// spend counts bytes against the file's allowance, as views and shared objects can make a small
// file describe any amount of data.
func (r *reader) spend(n int) error {
	if n > r.left {
		return fmt.Errorf("it takes %d bytes, more memory than the file's size accounts for", n)
	}
	r.left -= n
	return nil
}
