package native

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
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
	// CUDA asks for CUDA, and CPU for none. With neither, there is CUDA if the machine has a GPU, or if
	// the user's own PyTorch has CUDA and it can be built.
	CUDA bool `json:"cuda"`
	CPU  bool `json:"cpu,omitempty"`
	// CUDAVersion is that of a download. Set-up fills it in.
	CUDAVersion string `json:"cuda_version,omitempty"`
}

// after completes a choice that names no libraries from the last one.
func (ch Choice) after(last Choice, d driver) Choice {
	switch {
	case ch.CPU:
		return Choice{Route: last.Route, TorchDir: last.TorchDir, CPU: true}
	case ch.CUDA && (!last.CUDA || len(d.gpus) == 0):
		// On a login node, this is how one gets the build that more machines can run.
		return Choice{Route: last.Route, TorchDir: last.TorchDir, CUDA: true}
	case last.CUDA && last.Route != RouteTorch && last.CUDAVersion == "":
		last.CUDAVersion = downloadsOf(last.Route)[0].cuda // Release 0.1.0 had no other.
	}
	return last
}

// fit adds CUDA if there is a GPU, and takes the download that works with the most GPUs here.
// Among equals, the one that is already chosen stays.
func (ch Choice) fit(d driver) (Choice, error) {
	ch.CUDA = ch.CUDA || len(d.gpus) > 0
	if !ch.CUDA || ch.Route == RouteTorch {
		return ch, nil
	}
	if len(d.gpus) == 0 {
		ch.CUDAVersion = cmp.Or(ch.CUDAVersion, widest(ch.Route).cuda)
		return ch, nil
	}
	builds := downloadsOf(ch.Route)
	best := builds[0]
	for _, b := range builds {
		if b.runs(d) > best.runs(d) || b.runs(d) == best.runs(d) && b.cuda == ch.CUDAVersion {
			best = b
		}
	}
	if best.runs(d) == 0 {
		return ch, widest(ch.Route).refusal(d)
	}
	ch.CUDAVersion = best.cuda
	return ch, nil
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
			libtorch := "libtorch=2.10.*=cuda" + strings.ReplaceAll(ch.CUDAVersion, ".", "") + "*"
			return append(common, libtorch, "cuda-version="+ch.CUDAVersion, "cuda-cudart-dev", "cuda-crt-dev_linux-64")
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
