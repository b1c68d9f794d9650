package native

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (l layout) torchLibrary(name string) string {
	return filepath.Join(l.torch, "lib", "lib"+name+".so")
}

func (l layout) hasCUDA() bool { return exists(l.torchLibrary("torch_cuda")) }

// torchVersion reads libtorch's headers. Newer releases keep the numbers under headeronly.
func torchVersion(include string) string {
	header := firstMatch(include, "torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h")
	return headerVersion(header, "TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR", "TORCH_VERSION_PATCH")
}

// findTorch describes libtorch without CUDA. What must agree with it is read from its binaries.
func (l layout) findTorch() (*dependency, error) {
	include := filepath.Join(l.torch, "include")
	dep := &dependency{
		Version:   torchVersion(include),
		Libraries: []string{l.torchLibrary("torch_cpu"), l.torchLibrary("c10")},
		Stamps:    []string{l.torchLibrary("torch_cpu"), l.torchLibrary("c10")},
		Includes:  []string{include, filepath.Join(include, "torch/csrc/api/include")},
	}
	if dep.Version == "" {
		return nil, fmt.Errorf("%s lacks PyTorch's C++ headers; reinstall PyTorch", include)
	}

	abi, err := stringABI(l.torchLibrary("c10"))
	if err != nil {
		return nil, err
	}
	dep.Defines = []string{"_GLIBCXX_USE_CXX11_ABI=" + abi}

	needed, err := neededLibraries(l.torchLibrary("torch_cpu"))
	if err != nil {
		return nil, err
	}
	// A second OpenMP runtime would have a pool and a thread count of its own.
	openMP := firstWithPrefix(needed, "libgomp", "libomp", "libiomp")
	path := l.findLibrary(openMP)
	if path == "" {
		path = systemLibrary("libgomp.so.1")
	}
	if path == "" {
		return nil, fmt.Errorf("the OpenMP runtime of %s was not found; install libgomp", l.torch)
	}
	dep.Libraries = append(dep.Libraries, path)
	// A shared MKL loads its kernels later, and they look for its symbols globally. Python's torch does the same.
	if global := l.torchLibrary("torch_global_deps"); firstWithPrefix(needed, "libmkl") != "" && exists(global) {
		dep.Preload = []string{global}
	}
	return dep, nil
}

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

// findLibrary returns the path of a library that libtorch needs, or "".
func (l layout) findLibrary(name string) string {
	if name == "" {
		return ""
	}
	paths := slices.Concat(
		matches(l.torch, "lib/"+name),
		matches(l.site, "torch.libs/"+name, "nvidia/*/lib/"+name),
		matches(l.prefix, "lib/"+name, "targets/*/lib/"+name))
	for _, toolkit := range toolkits() {
		paths = append(paths, matches(toolkit, "lib64/"+name)...)
	}
	if len(paths) == 0 {
		return systemLibrary(name)
	}
	return paths[0]
}

// systemLibrary looks where the dynamic loader would.
func systemLibrary(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if path := firstMatch(dir, name); filepath.IsAbs(path) {
			return path
		}
	}
	return firstMatch("/usr", "lib64/"+name, "lib/*-linux-gnu/"+name, "lib/"+name)
}

func firstWithPrefix(names []string, prefixes ...string) string {
	for _, name := range names {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return name
			}
		}
	}
	return ""
}

func readELF[T any](path string, read func(*elf.File) (T, error)) (result T, err error) {
	file, err := elf.Open(path)
	if err == nil {
		defer file.Close()
		result, err = read(file)
	}
	if err != nil {
		err = fmt.Errorf("%s is not a Linux library (%w); reinstall PyTorch", path, err)
	}
	return result, err
}

func neededLibraries(path string) ([]string, error) {
	return readELF(path, (*elf.File).ImportedLibraries)
}

// stringABI returns the value of _GLIBCXX_USE_CXX11_ABI that a library was compiled with.
func stringABI(path string) (string, error) {
	symbols, err := readELF(path, (*elf.File).DynamicSymbols)
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return strings.Contains(s.Name, "__cxx11") }) {
		return "1", err
	}
	return "0", err
}
