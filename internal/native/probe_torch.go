package native

import (
	"fmt"
	"path/filepath"
)

func (l layout) torchLibrary(name string) string {
	return filepath.Join(l.torch, "lib", "lib"+name+".so")
}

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
	if err := checkTorchVersion(dep.Version, l.torch); err != nil {
		return nil, err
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
