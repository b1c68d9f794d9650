package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// completeMark is written into an environment last. One without it is removed and made again,
// because neither conda nor venv can build a folder under another name.
const completeMark = ".forage-complete"

// packages returns what a route installs. These versions are known to work together.
func (ch Choice) packages() []string {
	if ch.Route == RouteConda {
		common := []string{"libmujoco=3.6", "hdf5=1.14.6=nompi*", "gymnasium=1.2.3"}
		if ch.CUDA {
			return append(common, "libtorch=2.10.*=cuda130*", "cuda-version=13.0", "cuda-cudart-dev", "cuda-crt-dev_linux-64")
		}
		return append(common, "libtorch=2.10.*=cpu_mkl*")
	}
	common := []string{"torch==2.10.0", "mujoco==3.6.0", "h5py==3.16.0", "gymnasium==1.2.3"}
	if ch.CUDA {
		return common
	}
	// Gymnasium imports these, and gym: environments may run in this Python.
	common = append(common, "numpy", "cloudpickle", "typing-extensions", "farama-notifications")
	// The wheel's CPU library links these two. Its other CUDA dependencies, gigabytes of them, serve only libtorch_cuda.
	return append(common, "--no-deps", "nvidia-cuda-runtime-cu12==12.8.90", "nvidia-cuda-cupti-cu12==12.8.90")
}

// env returns the folder that holds the libraries of a choice.
func (ch Choice) env(c cache) string {
	if ch.Route == RouteTorch {
		return ch.TorchDir
	}
	return c.abs(fmt.Sprintf("envs/%s-%s", ch.Route, digest(ch.packages())))
}

// findInstaller returns the program that serves a route, or "".
func findInstaller(route Route) string {
	names := []string{"python3", "python"}
	if route == RouteConda {
		// An activated conda is a shell function, and leaves the program's path in a variable.
		names = []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			if path, err = filepath.Abs(path); err == nil {
				return path
			}
		}
	}
	return ""
}

// fetch installs the packages of a choice into the cache, unless they are there.
func fetch(ctx context.Context, c cache, ch Choice, log func(string)) error {
	env := ch.env(c)
	mark := filepath.Join(env, completeMark)
	if ch.Route == RouteTorch || exists(mark) {
		return nil
	}
	installer := findInstaller(ch.Route)
	if installer == "" {
		wanted := map[Route]string{RouteConda: "micromamba, mamba or conda", RoutePip: "python3"}[ch.Route]
		return fmt.Errorf("the %s route needs %s on the PATH; install it, or name a PyTorch install with --torch DIR", ch.Route, wanted)
	}
	// Say that the compiler is missing before a long download, not after it.
	if _, err := findCompiler(); err != nil {
		return err
	}
	w, err := c.workspace(ctx, filepath.Base(env), log)
	if err != nil {
		return err
	}
	defer w.close()
	if exists(mark) { // The process that we waited for made it.
		return nil
	}
	if err := errors.Join(os.RemoveAll(env), os.MkdirAll(filepath.Dir(env), 0o777)); err != nil {
		return err
	}
	log(fmt.Sprintf("Installing libtorch, HDF5 and MuJoCo into %s with %s; this takes a few minutes", env, filepath.Base(installer)))
	create := createVenv
	if ch.Route == RouteConda {
		create = createPrefix
	}
	if err := create(ctx, w, installer, env, ch); err != nil {
		_ = os.RemoveAll(env) // Give the space back; the missing mark already disowns it.
		return fmt.Errorf("cannot install the libraries: %w\nTry again, choose another --route, or name a PyTorch install with --torch DIR", err)
	}
	return os.WriteFile(mark, nil, 0o666)
}

func createPrefix(ctx context.Context, w *workspace, conda, prefix string, ch Choice) error {
	// Links into the downloads would dangle once those are cleared.
	env := []string{"CONDA_ALLOW_SOFTLINKS=false", "MAMBA_ALLOW_SOFTLINKS=false"}
	// Downloads stay out of the home folder, which is often small on a cluster.
	if os.Getenv("CONDA_PKGS_DIRS") == "" {
		env = append(env, "CONDA_PKGS_DIRS="+filepath.Join(w.dir, "pkgs"))
	}
	if ch.CUDA {
		env = append(env, "CONDA_OVERRIDE_CUDA=13.0") // A login node has no GPU.
	}
	command := []string{conda, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	_, err := w.run(ctx, slices.Concat(command, ch.packages()), env...)
	return err
}

func createVenv(ctx context.Context, w *workspace, python, venv string, ch Choice) error {
	if _, err := w.run(ctx, []string{python, "-I", "-m", "venv", venv}); err != nil {
		return err
	}
	command := []string{
		filepath.Join(venv, "bin", "python"), "-I", "-m", "pip", "install",
		"--no-input", "--no-compile", "--no-cache-dir", "--disable-pip-version-check", "--only-binary=:all:",
	}
	_, err := w.run(ctx, slices.Concat(command, ch.packages()))
	return err
}
