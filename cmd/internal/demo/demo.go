// Package demo does Forage's main job on data that it makes: it records a log of mixed quality, and fits a policy to it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/experiment/fit"
	"github.com/forage-rl/forage/internal/config"
)

const task, logName, fitName = "Pendulum-v1", "pendulum.hdf5", "fit"

// Options says where the demo works and writes.
type Options struct {
	// Out is the folder for the log and the fit. It must be new, empty or a demo's, unless Force is set.
	Out   string
	Force bool
	// Progress is told what is going on.
	Progress io.Writer
}

// Run does the demo, or what is left of it. The program's main must call cli.Main, as for any fit.
func Run(ctx context.Context, o Options) (*fit.Result, error) {
	path := filepath.Join(o.Out, logName)
	d, err := record(ctx)
	if err != nil {
		return nil, err
	}
	if err := keep(d, path, o.Force); err != nil {
		return nil, err
	}
	fmt.Fprintf(o.Progress, "Recorded %s: %d episodes, a fifth by a noisy controller and the rest at random. Their mean return is %.0f.\n",
		path, len(d.Episodes), d.Returns().Mean)

	settings, err := agent.ParseSettings("data="+config.Argument([]any{path}), "env="+task, "effort=quick")
	if err != nil {
		return nil, err
	}
	c, err := fit.Configure(settings)
	if err != nil {
		return nil, err
	}
	c.Out, c.Progress = filepath.Join(o.Out, fitName), o.Progress
	fmt.Fprintf(o.Progress, "Now as: forage fit --data %s --env %s effort=quick --out %s\n", path, task, c.Out)
	return fit.Run(ctx, c)
}

// keep writes the log, unless an earlier demo has.
func keep(d *data.Dataset, path string, force bool) error {
	if _, err := os.Stat(path); err == nil {
		if there, err := data.Load([]string{path}, data.DefaultOptions()); err != nil || !slices.Equal(there.Actions, d.Actions) {
			return fmt.Errorf("%s was not written by the demo, which needs that name; move it, or choose another --out", path)
		}
		return nil
	}
	dir := filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 && !force {
		return fmt.Errorf("%s holds other files, such as %q; choose another --out, or add --force to write there", dir, entries[0].Name())
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return d.WriteD4RL(path)
}

func record(ctx context.Context) (*data.Dataset, error) {
	env, err := registry.Make(task, nil)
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
