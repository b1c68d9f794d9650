package tensorfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

var few = []Tensor{
	FromFloat32("layer.weight", []float32{1, 2, 3, 4, 5, 6}, 2, 3),
	{Name: "mask", DType: Bool, Shape: []int{3}, Data: []byte{1, 0, 1}},
	{Name: "steps", DType: Int64, Shape: []int{}, Data: []byte{7, 0, 0, 0, 0, 0, 0, 0}},
}

func torchBytes(t testing.TB) []byte {
	var file bytes.Buffer
	require.NoError(t, WriteTorch(&file, few, nil))
	return file.Bytes()
}

func TestFilesThatPyTorchWrote(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ours.pt"), torchBytes(t), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ours.safetensors"), safetensorsBytes(t, few, nil), 0o600))
	type described struct {
		Name, DType string
		Shape       []int
		Values      []float64
	}
	var expected map[string]struct {
		Format  string
		Tensors []described
	}
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/save.py", dir), &expected))
	require.Greater(t, len(expected), 30)
	t.Chdir(dir)

	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			f, err := Open(name)
			require.NoError(t, err)
			assert.Equal(t, want.Format, f.Format)
			var got []described
			for _, x := range f.Tensors {
				got = append(got, described{x.Name, string(x.DType), x.Shape, x.Float64()})
			}
			assert.ElementsMatch(t, want.Tensors, got)
		})
	}

	t.Run("values", func(t *testing.T) {
		for _, name := range []string{"nested2.legacy", "nested5.pt"} {
			f, err := Open(name)
			require.NoError(t, err)
			epoch, _ := f.Root.Get("epoch").Number()
			best, _ := f.Root.Get("best").Number()
			mean, _ := f.Root.Get("mean").Array()
			raw, _ := f.Root.Get("raw").Bytes()
			assert.Equal(t, []any{12.0, 1.5, []float64{0, 1, 2, 3, 4, 5}, []byte{0, 255}}, []any{epoch, best, mean.Float64(), raw})
			assert.False(t, f.Root.Get("epoch", "no", "such").Exists())
			assert.Equal(t, "posix.system", f.Root.Get("command").Class())
			assert.NoFileExists(t, "ran")
		}
		f, err := Open("module2.legacy")
		require.NoError(t, err)
		assert.Equal(t, "torch.nn.modules.activation.LeakyReLU", f.Root.Get("body", "1").Class())
	})

	t.Run("refusals", func(t *testing.T) {
		for name, want := range map[string]string{
			"sparse.pt":       `tensor "w": sparse`,
			"quantised.pt":    "quantised",
			"meta.pt":         "no values",
			"vast.pt":         `tensor "w": it takes 4000000000000 bytes`,
			"cycle.pt":        `"items.0" contains itself: a cycle`,
			"module_cycle.pt": `"body.itself" contains itself`,
			"laughs.pt":       "counting shared ones",
		} {
			_, err := Open(name)
			assert.ErrorContains(t, err, name+": ")
			assert.ErrorContains(t, err, want)
		}
	})

	t.Run("every truncation", func(t *testing.T) {
		for _, name := range []string{"views2.pt", "views2.legacy", "plain4.pkl"} {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			for n := 4; n < len(data); n++ {
				_, err := Parse(data[:n])
				require.ErrorContains(t, err, "truncated", "%s cut at %d", name, n)
			}
		}
	})
}

// rezipped returns the file of few with its members changed, and compressed as zip tools do.
func rezipped(t testing.TB, change func(name string, data []byte) []byte) []byte {
	original := torchBytes(t)
	r, err := zip.NewReader(bytes.NewReader(original), int64(len(original)))
	require.NoError(t, err)
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for _, f := range r.File {
		member, err := f.Open()
		require.NoError(t, err)
		data, err := io.ReadAll(member)
		require.NoError(t, err)
		out, err := w.Create(f.Name)
		require.NoError(t, err)
		_, err = out.Write(change(strings.TrimPrefix(f.Name, "archive/"), data))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func replacing(t testing.TB, member, old, replacement string) []byte {
	return rezipped(t, func(name string, data []byte) []byte {
		if name != member {
			return data
		}
		require.Contains(t, string(data), old)
		return bytes.Replace(data, []byte(old), []byte(replacement), 1)
	})
}

func TestLabelsInAZip(t *testing.T) {
	f, err := Parse(replacing(t, "data.pkl", "\x03\x00\x00\x00cpu", "\x06\x00\x00\x00cuda:3"))
	require.NoError(t, err)
	assert.Equal(t, few, f.Tensors)
	assert.Equal(t, []string{"cpu", "cuda:3"}, f.Devices)

	f, err = Parse(replacing(t, "byteorder", "little", "big"))
	require.NoError(t, err)
	assert.Equal(t, []float64{7 << 56}, f.Tensors[2].Float64())
}

func TestDamageIsRefusedByName(t *testing.T) {
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "archive/data.pkl", Method: zip.Deflate, UncompressedSize64: 1 << 42})
	require.NoError(t, err)
	require.NoError(t, w.Close())
	weights := string(few[0].Data)

	for want, file := range map[string][]byte{
		`tensor "layer.weight": it reaches past its storage of 6`: replacing(t, "data.pkl", "tQ\x8a\x08\x00", "tQ\x8a\x08\x01"),
		`the storage "0" claims 6 elements`:                       replacing(t, "data/0", weights, weights[:20]),
		`"archive/data/0" is damaged`:                             bytes.Replace(torchBytes(t), few[0].Data, make([]byte, 24), 1),
		`"archive/data.pkl" claims 4398046511104 bytes`:           bomb.Bytes(),
		"1099511627776 bytes are needed":                          []byte("\x80\x04\x8e\x00\x00\x00\x00\x00\x01\x00\x00"),
		"nested more than 200 deep":                               []byte("\x80\x02)" + strings.Repeat("\x85", 100000) + "."),
		"Git LFS":                                                 []byte("version https://git-lfs.github.com/spec/v1\n"),
		"not from torch.save":                                     []byte("step,reward\n1,2\n"),
		"empty":                                                   nil,
	} {
		_, err := Parse(file)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(torchBytes(f))
	f.Add(safetensorsBytes(f, few, map[string]string{"a": "b"}))
	// A legacy file has no checksums, so changes to it reach the tensors.
	rezipped(f, func(name string, data []byte) []byte {
		if name == "data.pkl" {
			legacy := "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}." + string(data) + "(V0\nV1\nV2\nl."
			for _, x := range few {
				legacy += string(le.AppendUint64(nil, uint64(x.Len()))) + string(x.Data)
			}
			parsed, err := Parse([]byte(legacy))
			require.NoError(f, err)
			require.Equal(f, few, parsed.Tensors)
			f.Add([]byte(legacy))
		}
		return data
	})
	f.Add([]byte("\x80\x04cnumpy.core.numeric\n_frombuffer\n(C\x02abcnumpy\ndtype\n(Vu1\ntR(K\x01K\x02tVF\ntR\x94."))
	f.Add([]byte("ca\nb\n)\x81q\x00}(V_modules\n}(Vx\nh\x00uS'y'\nL5L\nub."))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := Parse(data); err == nil {
			for _, x := range file.Tensors {
				require.NoError(t, x.check())
			}
		}
	})
}
