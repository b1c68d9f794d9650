package owner

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func readFile(t require.TestingT, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func writeFile(t require.TestingT, dir, name, text string) {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func names(t require.TestingT, dir string) (list []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

func started(t require.TestingT, path string, options Options, info rundir.Info) *Dir {
	d, err := Open(path, options)
	require.NoError(t, err)
	_, err = d.Prepare(info, nil)
	require.NoError(t, err)
	require.NoError(t, d.Start())
	return d
}

func save(d *Dir, step int64, tensors []tensorfile.Tensor, state any) error {
	return d.SaveCheckpoint(folder.Contents{Step: step, Tensors: tensors, State: state, Fill: func(i int, w io.Writer) error {
		_, err := w.Write(tensors[i].Data)
		return err
	}})
}

func prepare(t *testing.T, path string, info rundir.Info) (*folder.Checkpoint, error) {
	d, err := Open(path, Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, d.Close()) }()
	return d.Prepare(info, nil)
}

func TestOpeningLeavesNoTrace(t *testing.T) {
	root := t.TempDir()
	_, err := prepare(t, filepath.Join(root, "a", "b"), rundir.Info{})
	require.NoError(t, err)
	_, err = Open(filepath.Join(root, "a", strings.Repeat("b", 300)), Options{})
	require.ErrorContains(t, err, "cannot write a run there: file name too long")
	require.Empty(t, names(t, root))

	writeFile(t, root, "file", "")
	path := filepath.Join(root, "file", "run")
	_, err = Open(path, Options{})
	require.EqualError(t, err, path+": cannot write a run there: not a directory; choose another --out")
	_, err = rundir.Read(filepath.Join(root, "file"))
	require.ErrorIs(t, err, rundir.ErrNotRun)
}

func TestForceRemovesOnlyARunsFiles(t *testing.T) {
	path := t.TempDir()
	writeFile(t, path, folder.InfoFile, `{"status": "COMPLETED"}`)
	_, err := Open(path, Options{})
	require.ErrorContains(t, err, `holds other files, such as "run.json"`)
	require.Equal(t, []string{folder.InfoFile}, names(t, path))

	taken, err := Open(path, Options{Force: true})
	require.NoError(t, err)
	_, err = taken.Prepare(rundir.Info{}, nil)
	require.ErrorContains(t, err, "run.json was not written by this run")
	require.NoError(t, errors.Join(taken.Close(), os.Remove(filepath.Join(path, folder.InfoFile))))

	others := []string{"model.safetensors", "best.safetensors", "paths.png", "notes.txt", "checkpoints/step-5.safetensors", "policies/best.safetensors", "events.out.tfevents.1700000000.host"}
	for _, name := range others {
		writeFile(t, path, name, "mine")
	}
	d := started(t, path, Options{Force: true}, rundir.Info{Algo: "bc"})
	for step := range int64(4) {
		require.NoError(t, d.KeepPolicy(step, 2, func(path string) error { return atomicfile.WriteFile(path, nil) }))
	}
	kept, err := folder.StepFiles(filepath.Join(path, folder.PolicyDir))
	require.NoError(t, err)
	require.Equal(t, []folder.StepFile{{Step: 2, Path: path + "/policies/step-000000002.safetensors"}, {Step: 3, Path: path + "/policies/step-000000003.safetensors"}}, kept)
	require.NoError(t, save(d, 3, nil, nil))
	writeFile(t, path, folder.PolicyFile, "")
	require.NoError(t, d.Close())

	require.NoError(t, started(t, path, Options{Force: true}, rundir.Info{Algo: "iql"}).Close())
	for _, name := range others {
		require.Equal(t, "mine", readFile(t, path, name))
	}
	require.Len(t, names(t, filepath.Join(path, folder.CheckpointDir)), 1)
	require.Len(t, names(t, filepath.Join(path, folder.PolicyDir)), 1)
	require.NoFileExists(t, rundir.PolicyPath(path))
}

func TestAnotherRunIsRefusedByName(t *testing.T) {
	path := t.TempDir()
	info := func(change func(*rundir.Info)) rundir.Info {
		i := rundir.Info{
			Algo: "iql", Seed: 1<<64 - 1, Threads: 2, Data: []rundir.DataFile{{Path: "a.h5", Hash: "aaa"}},
			Settings: map[string]any{"steps": 10, "hidden": []int{8, 8}, "rate": 1e-8, "data": []string{"a.h5"}},
		}
		change(&i)
		return i
	}
	d := started(t, path, Options{}, info(func(*rundir.Info) {}))
	require.NoError(t, save(d, 5, nil, nil))
	require.NoError(t, d.Close())
	require.Equal(t, "data: [a.h5]\nhidden: [8,8]\nrate: 1.0e-8\nsteps: 10\n", readFile(t, path, folder.ConfigFile))

	for want, change := range map[string]func(*rundir.Info){
		"the algorithm was iql and is now bc":                     func(i *rundir.Info) { i.Algo = "bc" },
		"the data was a.h5 (hash aaa) and is now a.h5 (hash bbb)": func(i *rundir.Info) { i.Data[0].Hash = "bbb" },
	} {
		_, err := prepare(t, path, info(change))
		require.ErrorContains(t, err, want)
	}
	_, err := prepare(t, path, info(func(i *rundir.Info) { i.Settings["steps"], i.Settings["data"], i.Data[0].Path = 20, "b.h5", "b.h5" }))
	require.NoError(t, err)

	var warning string
	require.NoError(t, started(t, path, Options{Warn: func(m string) { warning = m }}, info(func(i *rundir.Info) { i.Threads = 1 })).Close())
	require.Contains(t, warning, "the thread count was 2 and is now 1")
}

func TestReadersFollowARun(t *testing.T) {
	path := t.TempDir()
	d := started(t, path, Options{}, rundir.Info{Algo: "bc", DataReturn: new(math.NaN())})
	result := func() rundir.Result {
		info, err := rundir.Read(path)
		require.NoError(t, err)
		return info.Result
	}
	require.NoError(t, d.Log(7, map[string]float64{"a": 1}))
	require.Equal(t, rundir.Result{Status: rundir.Running, Step: 7}, result())
	require.NoError(t, d.Finish(rundir.Result{Status: rundir.Done, Step: 9, Figures: map[string]float64{"a": 1, "b": math.Inf(1)}}))
	require.NoError(t, d.Close())
	require.Equal(t, rundir.Result{Status: rundir.Done, Step: 9, Figures: map[string]float64{"a": 1}}, result())

	record := readFile(t, path, folder.InfoFile)
	writeFile(t, path, folder.InfoFile, strings.Replace(record, `"version": 1`, `"version": 2`, 1))
	_, err := Open(path, Options{})
	require.ErrorContains(t, err, "run.json has format version 2")
	writeFile(t, path, folder.InfoFile, record[:60])
	_, err = Open(path, Options{})
	require.ErrorContains(t, err, "run.json is damaged")
}

func TestCheckpointDamageIsAlwaysSeen(t *testing.T) {
	path := t.TempDir()
	tensors := []tensorfile.Tensor{tensorfile.FromFloat32("z", []float32{1, 2}), tensorfile.FromFloat32("a", []float32{3})}
	d := started(t, path, Options{}, rundir.Info{})
	require.NoError(t, save(d, 5, tensors, map[string]int{"n": 1}))
	require.NoError(t, d.Close())
	got, err := prepare(t, path, rundir.Info{})
	require.NoError(t, err)
	require.Equal(t, tensors, got.Tensors)
	require.Equal(t, json.RawMessage(`{"n":1}`), got.State)

	sound := readFile(t, got.Path, "")
	for i := range sound {
		flipped := []byte(sound)
		flipped[i] ^= 1 // This also turns version 2 into 3.
		for _, text := range []string{string(flipped), sound[:i]} {
			writeFile(t, got.Path, "", text)
			_, err := folder.ReadStep(folder.StepFile{Step: 5, Path: got.Path})
			require.ErrorIs(t, err, folder.ErrDamaged, "byte %d", i)
		}
	}
	_, err = prepare(t, path, rundir.Info{})
	require.ErrorContains(t, err, "no whole checkpoint is left; restore one from a copy, or train afresh with --force")

	newer := []byte(strings.Replace(sound[:len(sound)-4], `"version":"2"`, `"version":"3"`, 1))
	writeFile(t, got.Path, "", string(binary.LittleEndian.AppendUint32(newer, crc32.Checksum(newer, castagnoli))))
	_, err = prepare(t, path, rundir.Info{})
	require.ErrorContains(t, err, "step-000000005.safetensors has format version 3")

	require.NoError(t, os.Remove(got.Path))
	_, err = prepare(t, path, rundir.Info{})
	require.ErrorContains(t, err, "the checkpoint of step 5 is missing")
}

func TestTheTableAsText(t *testing.T) {
	path := t.TempDir()
	d := started(t, path, Options{}, rundir.Info{})
	require.NoError(t, d.Log(0, map[string]float64{"b": 0.1, "a": 1e-9}))
	require.NoError(t, d.Log(10, map[string]float64{"b": math.NaN()}))
	require.NoError(t, d.Log(10, map[string]float64{`=x,"y"`: 2}))
	require.ErrorContains(t, d.Log(9, map[string]float64{"a": 1}), "must not go down")
	require.ErrorContains(t, d.Log(10, map[string]float64{"a\nb": 1}), "cannot be the name")
	require.NoError(t, save(d, 10, nil, nil))
	require.NoError(t, d.Close())
	const table = "step,a,b,\"'=x,\"\"y\"\"\"\n0,1e-09,0.1,\n10,,NaN,2\n"
	require.Equal(t, table, readFile(t, path, folder.MetricsFile))

	writeFile(t, path, folder.MetricsFile, "\ufeff"+strings.ReplaceAll(table, "\n", "\r\n\r\n")+"20,1,2,3.1")
	m, err := rundir.ReadMetrics(path, `=x,"y"`)
	require.NoError(t, err)
	require.Equal(t, &rundir.Metrics{Names: []string{"a", "b", `=x,"y"`}, Rows: []rundir.Row{{Step: 0}, {Step: 10, Values: map[string]float64{`=x,"y"`: 2}}}}, m)

	writeFile(t, path, folder.MetricsFile, strings.Replace(table, "0.1", "oops", 1))
	_, err = rundir.ReadMetrics(path)
	require.ErrorContains(t, err, `metrics.csv:2: b: "oops" is not a number`)
	var warning string
	require.NoError(t, started(t, path, Options{Warn: func(m string) { warning = m }}, rundir.Info{}).Close())
	require.Contains(t, warning, "has lost 1 of its 2 rows")
}

// The model is a map of rows, from which a restart drops those after the checkpoint.
func TestLogsMatchAModel(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		d := started(t, root, Options{Force: true}, rundir.Info{})
		defer func() { _ = d.Close() }()
		model := map[int64]map[string]float64{}
		step, saved := int64(0), int64(-1)
		checkpoint := func(t *rapid.T) {
			require.NoError(t, save(d, step, nil, nil))
			saved = step
			m, err := rundir.ReadMetrics(root)
			require.NoError(t, err)
			require.Len(t, m.Rows, len(model))
			require.Equal(t, len(model), d.log.rows)
			for _, row := range m.Rows {
				require.Equal(t, model[row.Step], row.Values)
			}
		}
		for range 12 {
			switch rapid.SampledFrom([]string{"log", "log", "log", "log", "fail", "checkpoint", "restart"}).Draw(t, "action") {
			case "log":
				step += rapid.Int64Range(0, 2).Draw(t, "gap")
				values := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "-c"}), rapid.Float64(), 1, 2).Draw(t, "values")
				if err := d.Log(step, values); err != nil {
					require.ErrorIs(t, err, os.ErrClosed)
				}
				maps.Copy(values, model[step])
				model[step] = values
			case "fail":
				require.NoError(t, d.log.sync())
				require.NoError(t, d.log.close())
				step++
				model[step] = map[string]float64{"a": 1}
				require.ErrorIs(t, d.Log(step, model[step]), os.ErrClosed)
			case "checkpoint":
				checkpoint(t)
			case "restart":
				if d.log.failure != nil {
					continue // What was added to the checkpoint's own row may or may not be there.
				}
				require.NoError(t, d.Close())
				d, step = started(t, root, Options{}, rundir.Info{}), max(saved, 0)
				maps.DeleteFunc(model, func(at int64, _ map[string]float64) bool { return at > saved })
			}
		}
		checkpoint(t)
	})
}

func BenchmarkLog(b *testing.B) {
	d := started(b, b.TempDir(), Options{}, rundir.Info{})
	defer func() { _ = d.Close() }()
	values := map[string]float64{"train/value_loss": 0.123, "train/critic_loss": 4.56, "train/policy_loss": -7.89}
	for step := int64(0); b.Loop(); step++ {
		if err := d.Log(step, values); err != nil {
			b.Fatal(err)
		}
	}
}

func TestACheckpointIsNotCopied(t *testing.T) {
	d := started(t, t.TempDir(), Options{}, rundir.Info{})
	defer func() { _ = d.Close() }()
	const size = 16 << 20
	buffer := []tensorfile.Tensor{{Name: "buffer", DType: tensorfile.Uint8, Shape: []int{size}, Data: make([]byte, size)}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, save(d, 1, buffer, nil))
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/16))
}
