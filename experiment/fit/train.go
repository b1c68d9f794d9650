package fit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/sweep"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/config"
)

const (
	heldOutShare = 0.1
	// A candidate that goes all the way saves so many checkpoints, and retains the last third.
	checkpoints = 18
	taskName    = "log"
)

// train has a sweep bring some candidates to so many steps, and returns each run by its candidate's name.
// Only one that failed has fewer.
func (f *fit) train(ctx context.Context, alive []int, steps int64) (map[string]sweep.Outcome, error) {
	text, err := f.sweepText(alive, steps)
	if err != nil {
		return nil, err
	}
	if err := atomicfile.WriteFile(f.folder.path(sweepFile), text); err != nil {
		return nil, err
	}
	// The candidates of an earlier build are judged like any other, so they need not be trained again.
	options := sweep.Options{Out: f.folder.path(runsDir), Keep: true, Force: true, Jobs: f.Jobs, Program: f.Program, Progress: f.Progress, Warn: f.warn}
	plan, err := sweep.Load(ctx, f.folder.path(sweepFile), options)
	if err != nil {
		return nil, err
	}
	var summary *sweep.Summary
	if !f.OnSlurm {
		summary, err = plan.Run(ctx)
	} else if _, err = plan.Submit(ctx); err == nil {
		summary, err = plan.Wait(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the same command continues the fit", err)
	}
	runs := map[string]sweep.Outcome{}
	for _, run := range summary.List {
		if run.Status != rundir.Failed && run.Step < run.Steps {
			return nil, fmt.Errorf("the candidate %s was stopped; the same command continues the fit", run.Group)
		}
		runs[run.Group] = run
	}
	return runs, nil
}

// sweepText plans the candidates that are still alive up to so many steps, and the others as far as they have come.
func (f *fit) sweepText(alive []int, steps int64) ([]byte, error) {
	set := with(config.Values{
		"device": f.Device, "threads": 1, "schedule_steps": f.steps, "validation.share": heldOutShare,
		"checkpoint.every": max(1, f.steps/checkpoints), "checkpoint.keep": checkpoints / 3,
		"eval.every": 0, "eval.episodes": 1, "log.every": max(1, f.steps/checkpoints), "log.console": false, "log.tensorboard": false,
		"validation.max_q": 0, // The estimators judge a candidate's policy, whatever its own critic says.
	}, f.learnFrom)
	task := map[string]any{"name": taskName}
	for _, key := range []string{"data", "env"} {
		if value, has := set[key]; has {
			task[key] = value
			delete(set, key)
		}
	}

	reached := map[string]int64{}
	for _, c := range slices.Concat(f.folder.Rounds...) {
		if reached[c.Name] = c.Steps; c.Status == Failed {
			delete(reached, c.Name)
		}
	}
	for _, i := range alive {
		reached[f.portfolio[i].name] = steps
	}
	// The bold ones take longest, so they start first.
	algos := &yaml.Node{Kind: yaml.MappingNode}
	for _, r := range slices.Backward(f.portfolio) {
		if steps, planned := reached[r.name]; planned {
			var entry yaml.Node
			if err := entry.Encode(with(r.settings, config.Values{"algo": r.algo, "steps": steps})); err != nil {
				return nil, err
			}
			algos.Content = append(algos.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: r.name}, &entry)
		}
	}
	file := map[string]any{"seeds": []int64{f.Seed}, "tasks": []any{task}, "set": set, "algos": algos}
	if f.OnSlurm {
		file["slurm"] = map[string]any{"options": maps.Collect(maps.All(f.Slurm.Options.All)), "setup": append([]string{}, f.Slurm.Setup...)}
	}
	text, err := yaml.Marshal(file)
	return append([]byte(sweepMark+"\n"), text...), err
}

// diverged tells a candidate's own failure from one of the machine, such as a full disk, which must not decide the result.
func diverged(message string) bool {
	return strings.Contains(message, "diverged") || strings.Contains(message, "the model's error became")
}
