package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// completeMark is written into an environment last. One without it is removed and made again,
// because neither conda nor venv can build a folder under another name.
const completeMark = ".forage-complete"

// installers returns the programs that may serve a route, the preferred one first.
func installers(route Route) []string {
	if route == RouteConda {
		// An activated conda is a shell function, and leaves the program's path in a variable.
		return findPrograms("micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE"))
	}
	// A cluster's python3 is often too old, with a newer one beside it.
	return findPrograms("python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "python3.10")
}

// fetch installs the packages of a choice into the cache, unless they are there.
func fetch(ctx context.Context, c cache, ch Choice, log func(string)) error {
	env := ch.env(c)
	mark := filepath.Join(env, completeMark)
	if ch.Route == RouteTorch || exists(mark) {
		return nil
	}
	create, wanted := createVenv, "python3"
	if ch.Route == RouteConda {
		create, wanted = createPrefix, "micromamba, mamba or conda"
	}
	if len(installers(ch.Route)) == 0 {
		return fmt.Errorf("the %s route needs %s on the PATH; install it, or name a PyTorch install with --torch DIR", ch.Route, wanted)
	}
	// Say that the compiler is missing before a long download, not after it.
	if _, err := findCompiler(); err != nil {
		return err
	}
	return c.make(ctx, mark, filepath.Base(env), log, func(w *workspace) error {
		if err := errors.Join(os.RemoveAll(env), os.MkdirAll(filepath.Dir(env), 0o777)); err != nil {
			return err
		}
		kind := "the CPU"
		if ch.CUDA {
			kind = "CUDA " + ch.CUDAVersion
		}
		log(fmt.Sprintf("Installing libtorch for %s, HDF5 and MuJoCo into %s through %s; this takes a few minutes", kind, env, ch.Route))
		if err := create(ctx, w, env, ch); err != nil {
			_ = os.RemoveAll(env) // Give the space back; the missing mark already disowns it.
			return fmt.Errorf("cannot install the libraries: %w\nTry again, choose another --route, or name a PyTorch install with --torch DIR", err)
		}
		return os.WriteFile(mark, nil, 0o666)
	})
}

func createPrefix(ctx context.Context, w *workspace, prefix string, ch Choice) error {
	// Links into the downloads would dangle once those are cleared.
	env := []string{"CONDA_ALLOW_SOFTLINKS=false", "MAMBA_ALLOW_SOFTLINKS=false"}
	// Downloads stay out of the home folder, which is often small on a cluster.
	if os.Getenv("CONDA_PKGS_DIRS") == "" {
		env = append(env, "CONDA_PKGS_DIRS="+filepath.Join(w.dir, "pkgs"))
	}
	if ch.CUDA {
		env = append(env, "CONDA_OVERRIDE_CUDA="+ch.CUDAVersion) // A login node has no GPU.
	}
	command := []string{installers(RouteConda)[0], "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	_, err := w.run(ctx, slices.Concat(command, ch.packages()), env...)
	return err
}

// pythonCheck fails, with the reason, in a Python that cannot make a venv for the wheels.
const pythonCheck = `
import sys
if sys.version_info < (3, 10):
    sys.exit("it is Python %d.%d, and the wheels need 3.10 or later" % sys.version_info[:2])
try:
    import ensurepip, venv
except ImportError:
    sys.exit("it cannot make a venv; on Debian or Ubuntu, install python3-venv")
`

func createVenv(ctx context.Context, w *workspace, venv string, ch Choice) error {
	var unfit error
	for _, python := range installers(RoutePip) {
		if _, err := w.run(ctx, []string{python, "-I", "-c", pythonCheck}); err != nil {
			unfit = cmp.Or(unfit, err)
			continue
		}
		if _, err := w.run(ctx, []string{python, "-I", "-m", "venv", venv}); err != nil {
			return err
		}
		return w.pip(ctx, filepath.Join(venv, "bin", "python"), append([]string{"install", "--no-compile"}, ch.packages()...))
	}
	return unfit
}

// pip runs a command of pip's on wheels alone. It keeps the user's mirror, but not the variables that send packages elsewhere.
func (w *workspace) pip(ctx context.Context, python string, args []string) error {
	options := []string{"--only-binary=:all:", "--no-input", "--no-cache-dir", "--disable-pip-version-check"}
	_, err := w.run(ctx, slices.Concat([]string{python, "-I", "-m", "pip"}, args, options),
		"PIP_USER=0", "PIP_TARGET=", "PIP_PREFIX=", "PIP_REQUIRE_VIRTUALENV=0")
	return err
}
