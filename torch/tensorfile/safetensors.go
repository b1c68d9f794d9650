package tensorfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	metadataKey = "__metadata__"
	maxHeader   = 100_000_000 // the format's own limit
)

// ErrFormat is wrapped by the error for a file that is of another format altogether, not a damaged one.
var ErrFormat = errors.New("unknown format")

var errNotSafetensors = fmt.Errorf("%w: not a safetensors file", ErrFormat)

// entry describes a tensor in the header. Offsets count from the header's end.
type entry struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// WriteSafetensors writes the tensors in the order given, without copying their data.
func WriteSafetensors(w io.Writer, tensors []Tensor, metadata map[string]string) error {
	return StreamSafetensors(w, tensors, metadata, func(i int, w io.Writer) error {
		if err := tensors[i].check(); err != nil {
			return tensors[i].named(err)
		}
		_, err := w.Write(tensors[i].Data)
		return err
	})
}

// StreamSafetensors writes tensors whose data is not at hand all at once. It ignores their Data,
// and calls fill for each in turn, which must write exactly that tensor's bytes, in any pieces.
func StreamSafetensors(w io.Writer, tensors []Tensor, metadata map[string]string, fill func(i int, w io.Writer) error) error {
	header, err := encodeHeader(tensors, metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for i, t := range tensors {
		counted := countingWriter{w: w}
		if err := fill(i, &counted); err != nil {
			return err
		}
		if want := t.Len() * t.DType.Size(); counted.n != want {
			return fmt.Errorf("tensor %q was given %d bytes, but %s %v takes %d", t.Name, counted.n, t.DType, t.Shape, want)
		}
	}
	return nil
}

type countingWriter struct {
	w io.Writer
	n int
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += n
	return n, err
}

func encodeHeader(tensors []Tensor, metadata map[string]string) ([]byte, error) {
	header := map[string]any{metadataKey: metadata}
	offset := 0
	for _, t := range tensors {
		size, err := t.byteSize()
		if err != nil {
			return nil, t.named(err)
		}
		if _, taken := header[t.Name]; taken || !utf8.ValidString(t.Name) {
			return nil, fmt.Errorf("the tensor name %q is used twice, reserved or not UTF-8", t.Name)
		}
		header[t.Name] = entry{dtypes[t.DType].code, append([]int{}, t.Shape...), [2]int{offset, offset + size}}
		offset += size
	}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("the metadata %q is not UTF-8; store bytes as a uint8 tensor", key)
		}
	}
	if len(metadata) == 0 {
		delete(header, metadataKey)
	}
	text, err := json.Marshal(header) // sorts the keys
	if err != nil {
		return nil, err
	}
	if len(text) > maxHeader {
		return nil, fmt.Errorf("the header takes %d bytes, and safetensors allows %d", len(text), maxHeader)
	}
	// Padding aligns the data for readers that map the file.
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...)
	return append(le.AppendUint64(nil, uint64(len(text))), text...), nil
}

// ReadSafetensors is [ParseSafetensors] for a stream. It gives up on another format after a few bytes.
func ReadSafetensors(r io.Reader) ([]Tensor, map[string]string, error) {
	var file bytes.Buffer
	if _, err := file.ReadFrom(io.LimitReader(r, 9)); err != nil {
		return nil, nil, err
	}
	if isSafetensors(file.Bytes()) {
		if _, err := file.ReadFrom(r); err != nil {
			return nil, nil, err
		}
	}
	return ParseSafetensors(file.Bytes())
}

// ParseSafetensors returns the tensors of a file in stored order, and its metadata.
// The tensors share memory with data.
func ParseSafetensors(data []byte) ([]Tensor, map[string]string, error) {
	if !isSafetensors(data) {
		return nil, nil, errNotSafetensors
	}
	size := le.Uint64(data)
	if size > uint64(len(data)-8) {
		return nil, nil, fmt.Errorf("truncated: the header takes %d bytes and the file has %d", size, len(data))
	}
	var header map[string]json.RawMessage
	if err := json.Unmarshal(data[8:8+size], &header); err != nil {
		return nil, nil, fmt.Errorf("damaged header: %w", err)
	}
	var metadata map[string]string
	if raw, ok := header[metadataKey]; ok {
		if err := json.Unmarshal(raw, &metadata); err != nil {
			return nil, nil, fmt.Errorf("damaged metadata: %w", err)
		}
		delete(header, metadataKey)
	}
	tensors, err := cutTensors(header, data[8+size:])
	return tensors, metadata, err
}

func isSafetensors(data []byte) bool {
	return len(data) > 8 && data[8] == '{' && le.Uint64(data) <= maxHeader
}

// cutTensors divides body among the header's tensors, which must cover it exactly.
func cutTensors(header map[string]json.RawMessage, body []byte) ([]Tensor, error) {
	type named struct {
		name string
		entry
	}
	entries := make([]named, 0, len(header))
	for name, raw := range header {
		e := named{name: name}
		if err := json.Unmarshal(raw, &e.entry); err != nil {
			return nil, fmt.Errorf("damaged header of tensor %q: %w", name, err)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b named) int {
		return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name))
	})
	tensors, offset := make([]Tensor, len(entries)), 0
	for i, e := range entries {
		begin, end := e.Offsets[0], e.Offsets[1]
		if begin != offset || end < begin {
			return nil, fmt.Errorf("tensor %q lies at bytes %d to %d, but should start at %d", e.name, begin, end, offset)
		}
		if end > len(body) {
			return nil, fmt.Errorf("truncated: tensor %q ends at byte %d of %d", e.name, end, len(body))
		}
		tensors[i] = Tensor{Name: e.name, DType: dtypeOfCode(e.DType), Shape: e.Shape, Data: body[begin:end:end]}
		if err := tensors[i].check(); err != nil {
			return nil, tensors[i].named(err)
		}
		offset = end
	}
	if offset != len(body) {
		return nil, fmt.Errorf("%d stray bytes follow the last tensor", len(body)-offset)
	}
	return tensors, nil
}

func dtypeOfCode(code string) DType {
	for name, d := range dtypes {
		if d.code == code {
			return name
		}
	}
	return DType("safetensors " + code)
}
