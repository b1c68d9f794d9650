package sweep

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
)

// replacedDir, in the work folder, keeps the runs that were redone.
const replacedDir = "replaced"

// buildOf describes the program that trains the runs. It returns nil for one that is not Go's, such as a
// script around it, which says nothing of the code.
func buildOf(program string) *rundir.Build {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	build, err := rundir.ReadBuild(path)
	if err != nil {
		return nil
	}
	return &build
}

// otherCode returns the builds that have trained a run, beside the sweep's own.
func (p *Plan) otherCode(info *rundir.Info) []rundir.Build {
	if p.build == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(info.BuiltBy()), p.build.SameCode)
}

// redoes reports whether the user has asked for a recorded run to be trained afresh.
func (p *Plan) redoes(run *planned, info *rundir.Info) bool {
	asked := p.options.Redo || slices.Contains(p.redoAlgos, run.Algo)
	return asked && len(p.otherCode(info)) > 0
}

// findRedoAlgos takes names of algorithms, or of entries in the file. An entry stands for its algorithm, because the
// others of that algorithm, such as its ablations, share the code that has changed.
func (p *Plan) findRedoAlgos() error {
	for _, name := range p.options.RedoAlgos {
		found := false
		for _, run := range p.runs {
			if run.Algo == name || run.entry == name {
				found, p.redoAlgos = true, append(p.redoAlgos, run.Algo)
			}
		}
		if !found {
			return fmt.Errorf("%s has no algorithm %q to redo", p.file.path, name)
		}
	}
	return nil
}

// checkCode stops at runs of other code that the user has not chosen to keep. An earlier release's are kept unasked.
func (p *Plan) checkCode(runs []*planned) error {
	var other, undecided []string
	for _, run := range runs {
		if len(run.otherCode) == 0 {
			continue
		}
		other = append(other, fmt.Sprintf("%s by %s", run.Folder, run.otherCode[0]))
		if i := slices.IndexFunc(run.otherCode, func(b rundir.Build) bool { return !p.build.UpgradeOf(b) }); i >= 0 {
			undecided = append(undecided, fmt.Sprintf("%s by %s", run.Folder, run.otherCode[i]))
		}
	}
	if len(undecided) > 0 && p.manifest.KeptBy == "" {
		return fmt.Errorf("%s: other code trained %d of its runs, such as %s, and this is %s; add --keep to count them as they are, "+
			"--redo to train them afresh, or --redo-algo NAME to redo one algorithm's and keep the rest", p.options.Out, len(undecided), undecided[0], p.build)
	}
	if len(other) > 0 {
		p.warn(fmt.Sprintf("keeping %d of the runs that other code trained, such as %s; --redo trains them afresh", len(other), other[0]))
	}
	return nil
}

// keptBy returns the program if the user has chosen, now or before, to keep other code's runs beside its own.
func (p *Plan) keptBy(before string) string {
	if p.build != nil && (p.options.Keep || len(p.options.RedoAlgos) > 0 || before == p.build.Program) {
		return p.build.Program
	}
	return ""
}

// setAside moves the runs that are to be redone out of the way. It deletes nothing.
func (p *Plan) setAside(queue *queue) error {
	runs := slices.DeleteFunc(slices.Clone(p.runs), func(run *planned) bool { return !run.redo })
	if len(runs) == 0 {
		return nil
	}
	for _, run := range runs {
		if path := p.manifest.Path(run.Run); queue.has(run.Run) || rundir.InUse(path) {
			return fmt.Errorf("%s is queued or training, so it cannot be redone; stop it first, on Slurm with --cancel", path)
		}
	}
	aside := filepath.Join(p.options.Out, workDir, replacedDir, strings.ToLower(rand.Text()[:8]))
	if err := os.MkdirAll(aside, 0o777); err != nil {
		return err
	}
	fmt.Fprintf(p.options.Progress, "Redoing %d of the runs; the earlier ones are now in %s.\n", len(runs), aside)
	for _, run := range runs {
		if err := os.Rename(p.manifest.Path(run.Run), filepath.Join(aside, run.Folder)); err != nil {
			return err
		}
		run.redo = false
	}
	return nil
}

// checkProgram fails if the program has been rebuilt since the job was planned.
func (j job) checkProgram(program string) error {
	if j.Build == nil {
		return nil
	}
	if now := buildOf(program); now != nil && !now.SameCode(*j.Build) {
		return errors.New("the program has been rebuilt since the sweep began; run the sweep again with --keep or --redo")
	}
	return nil
}
