// Package demo does Forage's main job on data that it makes: it records logs of mixed quality into
// HDF5 files, sweeps three algorithms over them, and reports.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/experiment/report"
	"github.com/forage-rl/forage/experiment/sweep"
	"github.com/forage-rl/forage/internal/atomicfile"
)

//go:embed demo.yaml
var sweepFile []byte

const sweepName = "demo.yaml"

var logs = []struct{ name, env string }{{"pendulum.hdf5", "Pendulum-v1"}, {"pointmass.hdf5", "Toy/PointMass"}}

// Options says where the demo works and writes.
type Options struct {
	// Out is the folder for the data, the sweep file and the runs. It must be new, empty or a demo's, unless Force is set.
	Out   string
	Force bool
	// Progress is told what is going on, and Table receives the report's.
	Progress, Table io.Writer
}

// Run does the demo, or what is left of it. The program's main must call cli.Main, as for any sweep.
func Run(ctx context.Context, o Options) (*report.Summary, error) {
	file := filepath.Join(o.Out, sweepName)
	if err := prepare(file, o.Force); err != nil {
		return nil, err
	}
	for _, log := range logs {
		path := filepath.Join(o.Out, log.name)
		if exists(path) {
			continue
		}
		d, err := record(ctx, log.env)
		if err == nil {
			err = d.WriteD4RL(path)
		}
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(o.Progress, "Recorded %s: %d episodes, a fifth by a noisy controller and the rest at random. Their mean return is %.1f.\n",
			path, len(d.Episodes), d.Returns().Mean)
	}
	fmt.Fprintf(o.Progress, "Training on them, as `forage sweep %s` would.\n", file)
	runs := filepath.Join(o.Out, "runs")
	summary, err := sweep.Run(ctx, file, sweep.Options{Out: runs, Redo: true, Progress: o.Progress})
	if err == nil {
		err = summary.Err()
	}
	if err != nil {
		return nil, err
	}
	return report.Make(runs, report.Options{Table: o.Table})
}

// prepare writes the sweep file, which also marks the folder as a demo's. One that the user has edited stays.
func prepare(file string, force bool) error {
	dir := filepath.Dir(file)
	if _, err := os.Stat(filepath.Join(dir, "runs", "sweep.json")); err == nil && exists(file) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, _ := os.ReadFile(file); bytes.Equal(text, sweepFile) {
		return nil
	}
	for _, name := range []string{sweepName, logs[0].name, logs[1].name} {
		if path := filepath.Join(dir, name); exists(path) {
			return fmt.Errorf("%s was not written by the demo, which would replace it; move it, or choose another --out", path)
		}
	}
	if len(entries) > 0 && !force {
		return fmt.Errorf("%s holds other files, such as %q; choose another --out, or add --force to write there", dir, entries[0].Name())
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(file, sweepFile)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func record(ctx context.Context, id string) (*data.Dataset, error) {
	env, err := registry.Make(id, nil)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	good, err := agent.Record(ctx, env, agent.RecordOptions{Steps: 4000, Seed: 1, Scripted: true, Noise: 0.3})
	if err != nil {
		return nil, err
	}
	poor, err := agent.Record(ctx, env, agent.RecordOptions{Steps: 16_000, Seed: 2})
	if err != nil {
		return nil, err
	}
	c := good.Columns
	c.Observations, c.Actions = append(c.Observations, poor.Observations...), append(c.Actions, poor.Actions...)
	c.Rewards, c.NextObservations = append(c.Rewards, poor.Rewards...), append(c.NextObservations, poor.NextObservations...)
	c.Terminated, c.Truncated = append(c.Terminated, poor.Terminated...), append(c.Truncated, poor.Truncated...)
	return data.New(c)
}
