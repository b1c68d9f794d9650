package tensorfile

import (
	"archive/zip"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
)

// WriteTorch writes a file that torch.load opens, also with weights_only=True. With no metadata
// it holds a dict of the tensors. Otherwise that dict is under "state_dict", beside the metadata.
func WriteTorch(w io.Writer, tensors []Tensor, metadata map[string]string) error {
	var p pickler
	p.raw("\x80\x02}(") // PROTO 2, EMPTY_DICT, MARK
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		p.text(key)
		p.text(metadata[key])
	}
	if len(metadata) > 0 {
		p.text("state_dict")
		p.raw("}(")
	}
	for i, t := range tensors {
		if err := p.tensor(t, strconv.Itoa(i)); err != nil {
			return err
		}
	}
	if len(metadata) > 0 {
		p.raw("u")
	}
	p.raw("u.") // SETITEMS, STOP

	members := []Tensor{{Name: "data.pkl", Data: p}, {Name: "byteorder", Data: []byte("little")}, {Name: "version", Data: []byte("3\n")}}
	for i, t := range tensors {
		members = append(members, Tensor{Name: "data/" + strconv.Itoa(i), Data: t.Data})
	}
	archive := zip.NewWriter(w)
	for _, m := range members {
		size := uint64(len(m.Data))
		member, err := archive.CreateRaw(&zip.FileHeader{
			Name: "archive/" + m.Name, Method: zip.Store, CRC32: crc32.ChecksumIEEE(m.Data), CompressedSize64: size, UncompressedSize64: size,
		})
		if err == nil {
			_, err = member.Write(m.Data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// pickler collects pickle opcodes.
type pickler []byte

func (p *pickler) raw(opcodes string) { *p = append(*p, opcodes...) }

func (p *pickler) text(s string) { // BINUNICODE
	*p = append(le.AppendUint32(append(*p, 'X'), uint32(len(s))), s...)
}

func (p *pickler) integer(n int) { *p = le.AppendUint64(append(*p, 0x8a, 8), uint64(n)) } // LONG1

func (p *pickler) tuple(values []int) {
	p.raw("(")
	for _, n := range values {
		p.integer(n)
	}
	p.raw("t")
}

// tensor writes a name, and _rebuild_tensor_v2(storage, 0, shape, stride, False, OrderedDict()).
func (p *pickler) tensor(t Tensor, key string) error {
	if err := t.check(); err != nil {
		return t.named(err)
	}
	class, ok := storageClasses[t.DType]
	if !ok {
		return fmt.Errorf("tensor %q: %s cannot be written in PyTorch's format; use safetensors", t.Name, t.DType)
	}
	p.text(t.Name)
	p.raw("ctorch._utils\n_rebuild_tensor_v2\n((")
	p.text("storage")
	p.raw("ctorch\n" + class + "\n")
	p.text(key)
	p.text("cpu")
	p.integer(t.Len())
	p.raw("tQ") // TUPLE, BINPERSID
	p.integer(0)
	p.tuple(t.Shape)
	p.tuple(rowMajor(t.Shape))
	p.raw("\x89ccollections\nOrderedDict\n)RtR")
	return nil
}
