package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Route is a way to get the libraries.
type Route string

// The routes.
const (
	RouteAuto  Route = "auto"  // conda if there is one, else pip
	RouteConda Route = "conda" // conda-forge's packages, through micromamba, mamba or conda
	RoutePip   Route = "pip"   // the makers' wheels, in a venv
	RouteTorch Route = "torch" // the user's own PyTorch install
)

// Choice says what to set up. One with neither Route nor TorchDir goes on from the last successful one.
type Choice struct {
	Route Route `json:"route"`
	// TorchDir implies RouteTorch. It is a torch package, or the site-packages, venv or conda prefix that has one.
	TorchDir string `json:"torch_dir,omitempty"`
	// CUDA asks for CUDA. Without it, a user's own PyTorch still gets CUDA if it can be built.
	CUDA bool `json:"cuda"`
}

// Setup installs and builds what is missing, and makes it what [Open] loads. With nothing to do,
// it writes nothing. It is safe to interrupt and to run twice at once, and a failure leaves the
// earlier set-up in force. It calls log, perhaps concurrently, with each line of progress.
func Setup(ctx context.Context, choice Choice, log func(line string)) error {
	c, err := findCache()
	if err != nil {
		return err
	}
	last, _ := selected(Torch) // A damaged record is as good as none.
	var cudaHints []string
	if last != nil && choice.Route == "" && choice.TorchDir == "" {
		choice = Choice{Route: last.Choice.Route, TorchDir: last.Choice.TorchDir, CUDA: choice.CUDA || last.Choice.CUDA}
		if choice == last.Choice && last.complete() {
			return nil
		}
		cudaHints = last.cudaIncludes()
	}
	if choice, err = choice.resolve(); err != nil {
		return err
	}
	if err := fetch(ctx, c, choice, log); err != nil {
		return err
	}
	build := func(choice Choice) error {
		in, err := probe(c, choice, cudaHints)
		if err != nil {
			return err
		}
		if err := in.buildShims(ctx, log); err != nil {
			return err
		}
		return in.save(ctx, log)
	}
	if !choice.CUDA && choice.Route == RouteTorch {
		// Most wheels have CUDA whether or not their user wants it, so failing to use it is no error.
		if l, err := findLayout(choice.TorchDir); err == nil && l.hasCUDA() {
			err := build(Choice{Route: RouteTorch, TorchDir: choice.TorchDir, CUDA: true})
			if err == nil || ctx.Err() != nil {
				return err
			}
			log("warning: building for the CPU only: " + err.Error())
		}
	}
	return build(choice)
}

func (ch Choice) resolve() (Choice, error) {
	var err error
	switch {
	case ch.TorchDir != "":
		ch.Route = RouteTorch
		ch.TorchDir, err = filepath.Abs(ch.TorchDir)
	case ch.Route == RouteConda, ch.Route == RoutePip:
	case ch.Route != RouteAuto && ch.Route != "":
		err = fmt.Errorf("unknown route %q; choose auto, conda or pip", ch.Route)
	case findInstaller(RouteConda) != "":
		ch.Route = RouteConda
	case findInstaller(RoutePip) != "":
		ch.Route = RoutePip
	default:
		err = errors.New("none of micromamba, mamba, conda and python3 is on the PATH; install one, or name a PyTorch install with --torch DIR")
	}
	return ch, err
}

// complete reports whether the record leaves nothing to do. It is then trusted without another
// search, which on this machine or in this shell might not find the same CUDA toolkit.
func (in *install) complete() bool {
	if in.Models == "" || !exists(in.cache.abs(in.Models)) || in.cache.abs(in.Env) != in.Choice.env(in.cache) {
		return false
	}
	for _, part := range parts {
		if _, err := in.ready(part); err != nil {
			return false
		}
	}
	return true
}

// cudaIncludes returns the header folders of an earlier CUDA build.
func (in *install) cudaIncludes() []string {
	if !in.Parts[Torch].CUDA {
		return nil
	}
	var dirs []string
	for _, dir := range in.Parts[Torch].Includes {
		dirs = append(dirs, in.cache.abs(dir))
	}
	return dirs
}

func (in *install) buildShims(ctx context.Context, log func(string)) error {
	if in.Parts[MuJoCo] != nil {
		err := in.shim(MuJoCo).build(ctx, log)
		if err != nil && (in.Choice.Route != RouteTorch || ctx.Err() != nil) {
			return err
		} else if err != nil {
			// The user's MuJoCo may be of any age, and training can do without it.
			log("warning: going on without MuJoCo: " + err.Error())
			delete(in.Parts, MuJoCo)
		}
	}
	return in.shim(Torch).build(ctx, log)
}

func (in *install) save(ctx context.Context, log func(string)) error {
	text, err := json.MarshalIndent(in, "", "  ")
	if err != nil {
		return err
	}
	path := in.cache.abs(installFile)
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	w, err := in.cache.workspace(ctx, "record", log)
	if err != nil {
		return err
	}
	defer w.close()
	partial := filepath.Join(w.dir, installFile)
	if err := os.WriteFile(partial, text, 0o666); err != nil {
		return err
	}
	return publish(partial, path)
}
