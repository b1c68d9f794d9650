package owner

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/forage-rl/forage/agent/internal/claim"
	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch/tensorfile"
	"github.com/stretchr/testify/require"
)

const trainSteps = 240

// TestMain lets the test binary stand in for a training process, to be killed or starved of disk.
func TestMain(m *testing.M) {
	path := os.Getenv("RUNDIR_TEST_FOLDER")
	if path == "" {
		_ = flag.Set("rapid.checks", "30") // Each check waits for the disk many times.
		os.Exit(m.Run())
	}
	if limit, _ := strconv.ParseUint(os.Getenv("RUNDIR_TEST_LIMIT"), 10, 64); limit > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	fmt.Println("ready")
	if err := train(path, trainSteps, func(message string) { fmt.Println("warning:", message) }); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// logged returns the calls to Log at a step. The values are exact in float32.
func logged(step int64) []map[string]float64 {
	calls := []map[string]float64{{"train/loss": float64(step) / 4, "train/q": -float64(step)}}
	if step%15 == 0 {
		calls = append(calls, map[string]float64{"eval/return": float64(step * step)})
	}
	if step > 100 && step%7 == 0 {
		calls = append(calls, map[string]float64{"validation/late": 0})
	}
	return calls
}

// train is a run whose state is the sum of its steps, and whose checkpoints grow.
func train(path string, steps int64, warn func(string)) error {
	d, err := Open(path, Options{Warn: warn})
	if err != nil {
		return err
	}
	defer func() { _ = d.Close() }()
	checkpoint, err := d.Prepare(rundir.Info{Algo: "sum", TargetSteps: steps}, nil)
	if err != nil {
		return err
	}
	var step, sum int64
	if checkpoint != nil {
		step, err = checkpoint.Step, json.Unmarshal(checkpoint.State, &sum)
	}
	err = cmp.Or(err, d.Start())
	for err == nil && step < steps {
		step++
		sum += step
		for _, values := range logged(step) {
			err = cmp.Or(err, d.Log(step, values))
		}
		if err == nil && step%20 == 0 {
			err = save(d, step, []tensorfile.Tensor{tensorfile.FromFloat32("w", make([]float32, step*step/8))}, sum)
		}
	}
	if err != nil {
		return err
	}
	return d.Finish(rundir.Result{Status: rundir.Done, Step: step, Figures: map[string]float64{"sum": float64(sum)}})
}

func child(t *testing.T, path string, limit int) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "RUNDIR_TEST_FOLDER="+path, fmt.Sprint("RUNDIR_TEST_LIMIT=", limit))
	return cmd
}

func noWarning(t *testing.T) func(string) {
	return func(message string) { t.Errorf("unexpected warning: %s", message) }
}

func TestEveryFaultEndsLikeAnUnbrokenRun(t *testing.T) {
	unbroken := filepath.Join(t.TempDir(), "run")
	began := time.Now()
	require.NoError(t, train(unbroken, trainSteps, noWarning(t)))
	whole := time.Since(began)

	folders := []string{unbroken}
	root := t.TempDir()
	finish := func(t *testing.T, path string, warn func(string)) {
		require.NoError(t, train(path, trainSteps, warn))
		for _, name := range []string{folder.MetricsFile, "checkpoints/step-000000220.safetensors", "checkpoints/step-000000240.safetensors"} {
			require.Equal(t, readFile(t, unbroken, name), readFile(t, path, name), name)
		}
		require.Len(t, names(t, path), 5, "run.json, config.yaml, metrics.csv, events and checkpoints")
		require.LessOrEqual(t, len(names(t, filepath.Join(path, folder.CheckpointDir))), checkpointsKept)
		folders = append(folders, path)
	}

	t.Run("kills", func(t *testing.T) {
		random, killed := rand.New(rand.NewPCG(1, 2)), 0
		for round := range 12 {
			path := filepath.Join(root, fmt.Sprint("killed", round), "run")
			for attempt := range 6 {
				cmd := child(t, path, 0)
				out, err := cmd.StdoutPipe()
				require.NoError(t, err)
				require.NoError(t, cmd.Start())
				lines := bufio.NewScanner(out)
				require.True(t, lines.Scan())
				// The first kills come early, to meet the folder while it is being made.
				time.Sleep(time.Duration(random.Float64() * float64(whole) * float64(attempt+1) / 12))
				require.NoError(t, cmd.Process.Kill())
				require.False(t, lines.Scan(), lines.Text())
				if cmd.Wait() != nil {
					killed++
				}
				require.False(t, rundir.InUse(path))
				_, err = rundir.ReadMetrics(path)
				require.NoError(t, err)
			}
			finish(t, path, noWarning(t))
		}
		require.Positive(t, killed)
	})

	t.Run("a kill after the last checkpoint", func(t *testing.T) {
		path := filepath.Join(root, "late", "run")
		require.NoError(t, train(path, trainSteps, noWarning(t)))
		require.NoError(t, os.WriteFile(filepath.Join(path, "checkpoints/step-000000200.safetensors"), nil, 0o666))
		finish(t, path, noWarning(t))
	})

	t.Run("full disk", func(t *testing.T) {
		// The limits are met by run.json, then by the events, then by checkpoints.
		path := filepath.Join(root, "full", "run")
		for _, limit := range []int{50, 700, 2000, 5000, 9000, 15000, 25000} {
			out, err := child(t, path, limit).Output()
			require.Error(t, err)
			require.Regexp(t, "^ready\n[^\n]*file too large\n$", string(out))
			if limit == 50 {
				require.NoDirExists(t, filepath.Dir(path))
			}
		}
		info, err := rundir.Read(path)
		require.NoError(t, err)
		require.Equal(t, rundir.Result{Status: rundir.Stopped, Step: 220}, info.Result)
		finish(t, path, noWarning(t))
	})

	t.Run("damaged checkpoint and torn logs", func(t *testing.T) {
		path := filepath.Join(root, "damaged")
		require.NoError(t, train(path, 125, noWarning(t)))
		require.NoError(t, os.Truncate(filepath.Join(path, "checkpoints/step-000000120.safetensors"), 1000))
		writeFile(t, path, folder.MetricsFile, readFile(t, path, folder.MetricsFile)+"\x00\x00\n12")
		events, err := folder.Numbered(path, folder.EventsName)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(events[0].Path, 777))
		var warnings []string
		finish(t, path, func(message string) { warnings = append(warnings, message) })
		require.Len(t, warnings, 1)
		require.Regexp(t, "step-000000120.safetensors is damaged .* at step 100$", warnings[0])
	})

	t.Run("TensorBoard", func(t *testing.T) {
		want := map[string][][2]float64{}
		for step := int64(1); step <= trainSteps; step++ {
			for _, values := range logged(step) {
				for name, value := range values {
					want[name] = append(want[name], [2]float64{float64(step), value})
				}
			}
		}
		var got map[string]map[string]map[string][][2]float64
		require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/read_back.py", folders...), &got))
		for _, dir := range folders {
			for _, view := range []string{"shown", "stored", "csv"} {
				require.Equal(t, want, got[dir][view], "%s of %s", view, dir)
			}
		}
	})
}

func TestAnotherProcessIsRefused(t *testing.T) {
	path := t.TempDir()
	d := started(t, path, Options{}, rundir.Info{Algo: "sum"})
	require.True(t, rundir.InUse(path)) // Looking must not drop the lock.
	out, err := child(t, path, 0).Output()
	require.Error(t, err)
	require.Contains(t, string(out), "is in use by another process")
	require.NoError(t, d.Close())
	require.NoError(t, child(t, path, 0).Run())
}

func TestAnOwnerTakenForDeadWritesNoMore(t *testing.T) {
	path := t.TempDir()
	frozen := started(t, path, Options{}, rundir.Info{})
	claims, err := filepath.Glob(filepath.Join(path, claim.Prefix+"*"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(claims[0]))
	next := started(t, path, Options{}, rundir.Info{})

	require.ErrorContains(t, save(frozen, 1, nil, nil), "taken over")
	require.ErrorContains(t, frozen.Log(1, map[string]float64{"a": 1}), "taken over")
	require.ErrorContains(t, frozen.Finish(rundir.Result{Status: rundir.Failed}), "taken over")
	require.NoError(t, frozen.Close())
	require.True(t, rundir.InUse(path))
	require.NoError(t, next.Close())
	require.Equal(t, "step\n", readFile(t, path, folder.MetricsFile))
}
