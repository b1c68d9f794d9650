package native

import (
	"errors"
	"fmt"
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

// resolve settles the route of a choice, and makes its folder absolute.
func (ch Choice) resolve() (Choice, error) {
	var err error
	switch {
	case ch.TorchDir != "":
		ch.Route = RouteTorch
		ch.TorchDir, err = filepath.Abs(ch.TorchDir)
	case ch.Route == RouteConda, ch.Route == RoutePip:
	case ch.Route != RouteAuto && ch.Route != "":
		err = fmt.Errorf("unknown route %q; choose auto, conda or pip", ch.Route)
	case len(installers(RouteConda)) > 0:
		ch.Route = RouteConda
	case len(installers(RoutePip)) > 0:
		ch.Route = RoutePip
	default:
		err = errors.New("none of micromamba, mamba, conda and python3 is on the PATH; install one, or name a PyTorch install with --torch DIR")
	}
	return ch, err
}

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
