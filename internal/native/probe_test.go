package native

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

func TestEveryWayToNameAnInstallFindsTheSame(t *testing.T) {
	v := newVenv(t)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(v.torch, link))
	for _, dir := range []string{v.root, v.site, v.torch, v.torch + "/", link} {
		choice, err := Choice{TorchDir: dir}.resolve()
		require.NoError(t, err)
		in, err := probe(cache(t.TempDir()), choice, nil)
		require.NoError(t, err)
		assert.Len(t, in.Parts, 3, dir)
		assert.Equal(t, v.torch+"/lib/libgomp-1234.so.1", in.Parts[Torch].Libraries[2], "libtorch's own OpenMP")
		assert.Equal(t, []string{"_GLIBCXX_USE_CXX11_ABI=1"}, in.Parts[Torch].Defines)
	}

	// Two of the symbols in PyTorch 2.6.0's wheel.
	library(t, v.torch+"/lib/libc10.so",
		"int _ZN3c106detail14torchCheckFailEPKcS2_jRKSs, _ZGTtNSt11logic_errorC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE;")
	dep, err := layout{torch: v.torch}.findTorch()
	require.NoError(t, err)
	assert.Equal(t, []string{"_GLIBCXX_USE_CXX11_ABI=0"}, dep.Defines)
}

func TestBadInstallIsRefused(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	refused := func(choice Choice, message string) {
		t.Helper()
		_, err := b.trySetup(choice)
		assert.ErrorContains(t, err, message)
		assert.NoDirExists(t, b.cache)
	}
	refused(Choice{TorchDir: v.root + "/absent"}, "no such file")
	refused(Choice{TorchDir: t.TempDir()}, "holds no PyTorch")
	refused(Choice{TorchDir: v.root, CUDA: true}, "built without CUDA")
	write(t, v.torch+"/lib/libc10.so", "not a library, but long enough for a header")
	refused(Choice{TorchDir: v.root}, "libc10.so is not a Linux library")
	require.NoError(t, os.RemoveAll(v.torch+"/include"))
	refused(Choice{TorchDir: v.root}, "lacks PyTorch's C++ headers")
}

func TestCUDAHeadersAreFoundOrMissed(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	systemToolkit = t.TempDir()
	t.Cleanup(func() { systemToolkit = "/usr/local/cuda" })
	fakeConda(t, "") // for a PATH without nvcc
	t.Setenv("CUDA_HOME", "")
	t.Setenv("CUDA_PATH", "")
	runtime := v.site + "/nvidia/cuda_runtime"
	library(t, runtime+"/lib/libcudart.so.12", "")
	library(t, v.torch+"/lib/libc10_cuda.so", "", runtime+"/lib/libcudart.so.12")
	library(t, v.torch+"/lib/libtorch_cuda.so", "int gpu_kernels = 1;")
	write(t, runtime+"/include/cuda.h", "")
	write(t, runtime+"/include/cuda_runtime.h", "#include \"crt/host_config.h\"\n")
	b.source("torch/b.cc", `#include "shim.h"
		#ifdef FORAGE_CUDA
		#include <cuda_runtime.h>
		#else
		#define CRT 0
		#endif
		EXPORT int b; int b = CRT;`)

	_, err := b.trySetup(Choice{TorchDir: v.root, CUDA: true})
	require.ErrorContains(t, err, "crt/host_config.h")
	require.ErrorContains(t, err, "set CUDA_HOME")
	assert.Contains(t, b.setup(Choice{TorchDir: v.root})[0], "warning: building for the CPU only: the CUDA header crt/host_config.h")
	assert.False(t, Status().CUDA)
	assert.Equal(t, "[0]", b.load("torch.b"))
	assert.Contains(t, Status().NoCUDA, "crt/host_config.h", "every later report gives the reason")
	b.useDriver(machine(13, 90))
	assert.Contains(t, b.problems()[0], "without CUDA, because the CUDA header crt/host_config.h")
	_, err = b.trySetup(Choice{TorchDir: v.root})
	require.ErrorContains(t, err, "crt/host_config.h", "with a GPU at hand, there is no falling back")
	b.useDriver(driver{})

	_, err = b.trySetup(Choice{CUDA: true})
	require.ErrorContains(t, err, v.torch, "--cuda alone stays with the user's PyTorch")

	// Each place is preferred to those before it.
	home := t.TempDir()
	t.Setenv("CUDA_HOME", home)
	for crt, dir := range []string{v.site + "/triton/backends/nvidia", systemToolkit, home} {
		value := string(rune('1' + crt))
		write(t, dir+"/include/crt/host_config.h", "#define CRT "+value)
		b.setup(Choice{TorchDir: v.root})
		assert.True(t, Status().CUDA)
		assert.Equal(t, "["+value+",1]", b.load("torch.b", "torch.gpu_kernels"))
	}

	// A later shell that has not loaded the toolkit's module rebuilds against the same one.
	t.Setenv("CUDA_HOME", "")
	b.source("torch/new.h", "")
	b.setup(Choice{})
	assert.Equal(t, "[3]", b.load("torch.b"))

	// A toolkit that does not compile never takes CUDA from a set-up that has it, but lets a new one go on.
	write(t, home+"/include/crt/host_config.h", "#error unsupported compiler\n")
	b.source("torch/newer.h", "")
	_, err = b.trySetup(Choice{})
	require.ErrorContains(t, err, "unsupported compiler")
	t.Setenv("CUDA_HOME", home)
	assert.Contains(t, strings.Join(b.setup(Choice{TorchDir: v.root}), "\n"), "building for the CPU only")
	assert.Equal(t, "[0]", b.load("torch.b"))
}

// The stand-in shims in testdata/real compute these variables as they load.
func TestRealLibraries(t *testing.T) {
	installs := map[string]func(t *testing.T) string{
		"set up": func(t *testing.T) string {
			in, err := selected(Torch)
			if err != nil {
				testenv.Missing(t, "%v", err)
			}
			return in.cache.abs(in.Env)
		},
		"pip": func(t *testing.T) string {
			return strings.TrimSpace(string(testenv.Python(t, "-c", "import site; print(site.getsitepackages()[0])")))
		},
	}
	for name, find := range installs {
		t.Run(name, func(t *testing.T) {
			dir, b := find(t), newBench(t)
			b.useSources("testdata/real")
			b.setup(Choice{TorchDir: dir})
			report := Status()
			want := "[3,1,0,1]"
			if report.CUDA {
				want = "[3,1,1,1]"
			}
			assert.Equal(t, want, b.load("torch.threads", "torch.catches", "torch.cuda", "mujoco.agrees"))
			assert.Regexp(t, `^\[-?\d+\]$`, b.load("hdf5.H5Fopen"))
			for _, p := range report.Parts {
				assert.Empty(t, p.Problem)
			}
		})
	}
}
