package native

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

func (l layout) hasCUDA() bool { return exists(l.torchLibrary("torch_cuda")) }

// addCUDA adds the CUDA libraries and headers to dep, or leaves it as it was.
// The header folders in hints are tried first.
func (l layout) addCUDA(dep *dependency, hints []string) error {
	if !l.hasCUDA() {
		return fmt.Errorf("the PyTorch in %s was built without CUDA; name one that has it with --torch DIR, or download one with --route auto --cuda", l.torch)
	}
	needed, err := neededLibraries(l.torchLibrary("c10_cuda"))
	if err != nil {
		return err
	}
	name := firstWithPrefix(needed, "libcudart")
	runtime := l.findLibrary(name)
	if runtime == "" {
		return fmt.Errorf("the CUDA runtime %s of %s was not found; set CUDA_HOME to its toolkit", name, l.torch)
	}

	// The headers beside the runtime are of its version, so they come first. Wheels for CUDA 12 have no crt/.
	dirs := slices.Concat([]string{filepath.Join(runtime, "..", "..", "include")}, hints, matches(l.prefix, "targets/*/include"))
	for _, toolkit := range toolkits() {
		dirs = append(dirs, matches(toolkit, "include", "targets/*/include")...)
	}
	dirs = append(dirs, matches(l.site, "nvidia/*/include", "triton/backends/nvidia/include")...)
	dirs = append(dirs, matches(l.prefix, "include")...)
	includes := slices.Clone(dep.Includes)
	for _, header := range []string{"cuda_runtime.h", "cuda.h", "crt/host_config.h"} {
		i := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, header)) })
		if i < 0 {
			return fmt.Errorf("the CUDA header %s is not beside %s, in CUDA_HOME or in /usr/local/cuda; set CUDA_HOME to a CUDA toolkit (on a cluster, try `module load cuda`) and run `forage setup --cuda`", header, l.torch)
		}
		// The compiler searches /usr/include anyway, and libstdc++'s headers break if it is named.
		if !slices.Contains(includes, dirs[i]) && dirs[i] != "/usr/include" {
			includes = append(includes, dirs[i])
		}
	}
	dep.CUDA, dep.Includes = true, includes
	dep.Defines = append(dep.Defines, "FORAGE_CUDA")
	dep.Libraries = append(dep.Libraries, l.torchLibrary("c10_cuda"), l.torchLibrary("torch_cuda"), runtime)
	dep.Stamps = append(dep.Stamps, l.torchLibrary("torch_cuda"))
	return nil
}

// systemToolkit is where NVIDIA's installers put the toolkit. Tests move it.
var systemToolkit = "/usr/local/cuda"

// toolkits returns the folders where a CUDA toolkit may be.
func toolkits() []string {
	dirs := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")}
	if nvcc, err := exec.LookPath("nvcc"); err == nil {
		dirs = append(dirs, filepath.Join(nvcc, "..", ".."))
	}
	for i, dir := range dirs {
		if dir != "" {
			dirs[i], _ = filepath.Abs(dir)
		}
	}
	return append(dirs, systemToolkit)
}
