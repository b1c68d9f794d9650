package native

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

// machine has a driver for a major version of CUDA, and cards of the given compute capabilities.
func machine(cuda int, capabilities ...int) driver {
	d := driver{cuda: cuda}
	for _, capability := range capabilities {
		d.gpus = append(d.gpus, GPU{Name: "card " + dotted(capability), capability: capability})
	}
	return d
}

func (b *bench) problems() (problems []string) {
	gpus, _, err := GPUs()
	require.NoError(b, err)
	for _, gpu := range gpus {
		problems = append(problems, gpu.Problem)
	}
	return problems
}

func TestSetupTakesTheBuildThatTheMachineCanRun(t *testing.T) {
	conda, pip := Choice{Route: RouteConda}, Choice{Route: RoutePip}
	for name, c := range map[string]struct {
		choice Choice
		driver driver
		want   string // a version of CUDA, or part of an error
	}{
		"no GPU":                    {conda, driver{}, ""},
		"a login node":              {Choice{Route: RouteConda, CUDA: true}, driver{cuda: 13}, "12.9"},
		"H100":                      {conda, machine(13, 90), "13.0"},
		"L4, which runs 8.6's code": {conda, machine(13, 89), "13.0"},
		"a card that needs the PTX": {conda, machine(14, 130), "13.0"},
		"A100 on driver 550":        {conda, machine(12, 80), "12.9"},
		"V100 on driver 580":        {conda, machine(13, 70), "12.9"},
		"H100 beside a P100":        {conda, machine(13, 90, 60), "12.9"},
		"H100 beside a K80":         {conda, machine(13, 37, 90), "13.0"},
		"12.9 is there and works":   {Choice{Route: RouteConda, CUDAVersion: "12.9"}, machine(13, 90), "12.9"},
		"13.0 is there and fails":   {Choice{Route: RouteConda, CUDAVersion: "13.0"}, machine(13, 70), "12.9"},
		"V100 through pip":          {pip, machine(12, 70), "12.8"},
		"P100 through pip":          {pip, machine(12, 60), "only for 7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0; `forage setup --route conda --cuda`"},
		"K80":                       {conda, machine(11, 37), "compute capability 3.7"},
		"V100 on driver 470":        {conda, machine(11, 70), "needs driver 525 or later"},
	} {
		got, err := c.choice.fit(c.driver)
		if err != nil {
			assert.ErrorContains(t, err, c.want, name)
			assert.Contains(t, c.want, " ", name)
			continue
		}
		assert.Equal(t, c.want, got.CUDAVersion, name)
		assert.Equal(t, c.want != "", got.CUDA, name)
	}
	assert.Contains(t, Choice{Route: RouteConda, CUDA: true, CUDAVersion: "12.9"}.packages(), "libtorch=2.10.*=cuda129*")
}

func TestALaterSetupKeepsOrWidensItsBuild(t *testing.T) {
	stored := Choice{Route: RouteConda, CUDA: true} // by release 0.1.0
	for choice, want := range map[Choice]string{{}: "13.0", {CUDA: true}: "12.9", {CPU: true}: ""} {
		got, err := choice.after(stored, driver{}).fit(driver{})
		require.NoError(t, err)
		assert.Equal(t, want, got.CUDAVersion, choice)
	}
}

func TestAGPUThatCannotBeUsedHasItsReason(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	b.setup(Choice{TorchDir: v.root})
	b.useDriver(machine(12, 70))
	assert.Equal(t, []string{"libtorch was set up without CUDA; `forage setup --route auto --cuda` downloads a libtorch that can"}, b.problems())
	_, err := b.trySetup(Choice{})
	assert.ErrorContains(t, err, "built without CUDA")
	assert.ErrorContains(t, err, "--cpu")
	b.setup(Choice{CPU: true})
	b.setup(Choice{})
	assert.Empty(t, b.problems(), "the user has asked for the CPU")

	runtime := v.site + "/nvidia/cu13"
	library(t, runtime+"/lib/libcudart.so.13", "")
	library(t, v.torch+"/lib/libc10_cuda.so", "", runtime+"/lib/libcudart.so.13")
	library(t, v.torch+"/lib/libtorch_cuda.so", "")
	for _, header := range []string{"cuda.h", "cuda_runtime.h", "crt/host_config.h"} {
		write(t, runtime+"/include/"+header, "")
	}
	write(t, v.torch+"/include/ATen/cuda/CUDAConfig.h", `"-gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_90a,code=sm_90a"`)
	_, err = b.trySetup(Choice{CUDA: true})
	require.ErrorContains(t, err, "cannot use the card 7.0: it has compute capability 7.0, and libtorch for CUDA 13 has kernels only for 7.5, 9.0")

	b.useDriver(machine(13, 70, 75, 90, 100))
	b.setup(Choice{CUDA: true})
	problems := b.problems()
	assert.Contains(t, problems[0], "compute capability 7.0")
	assert.Equal(t, []string{"", ""}, problems[1:3])
	assert.Contains(t, problems[3], "compute capability 10.0")

	b.useDriver(machine(12, 90))
	assert.Contains(t, b.problems()[0], "it runs CUDA 12, and libtorch for CUDA 13 needs driver 580 or later")
	_, err = b.trySetup(Choice{})
	assert.ErrorContains(t, err, "needs driver 580", "a set-up with nothing to build checks too")
}

func TestNvidiaSMIIsRead(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	assert.Empty(t, askSMI().gpus)
	write(t, dir+"/nvidia-smi", "#!/bin/sh\necho 'Tesla V100-SXM2-16GB, 550.54.15, 7.0'\necho 'NVIDIA B200, 550.54.15, 10.0'\n")
	assert.Equal(t, driver{cuda: 12, gpus: []GPU{{Name: "Tesla V100-SXM2-16GB", capability: 70}, {Name: "NVIDIA B200", capability: 100}}}, askSMI())
}

// The reference Python has the wheel that the pip route downloads.
func TestTheListedKernelsAreTheWheels(t *testing.T) {
	out := testenv.Python(t, "-c", "import torch; print(torch.version.cuda, torch._C._cuda_getArchFlags())")
	assert.Equal(t, widest(RoutePip).cuda+" "+widest(RoutePip).code, strings.TrimSpace(string(out)))
}

func TestPyTorchIsBuiltForByItsVersion(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	b.source("torch/b.cc", "#include \"shim.h\"\nEXPORT int b; int b = __cplusplus / 100;\n")
	v.installTorch(t, 5)
	_, err := b.trySetup(Choice{TorchDir: v.root})
	require.ErrorContains(t, err, "has PyTorch 2.5.0, but Forage supports PyTorch 2.6 to 2.16")
	require.ErrorContains(t, checkTorchVersion("3.7.0", ""), "PyTorch 3.7.0")

	for minor, want := range map[int]string{6: "[2017]", 14: "[2020]"} {
		v.installTorch(t, minor)
		assert.NotContains(t, strings.Join(b.setup(Choice{TorchDir: v.root}), "\n"), "warning")
		assert.Equal(t, want, b.load("torch.b"))
	}

	v.installTorch(t, 99)
	t.Setenv("CXX", "g++ -std=c++14")
	assert.Contains(t, strings.Join(b.setup(Choice{}), "\n"), "and this is 2.99.0; run `forage doctor`")
	assert.Equal(t, "[2014]", b.load("torch.b"), "the standard in CXX wins")

	require.NoError(t, os.RemoveAll(b.cache+"/lib"))
	b.source("torch/b.cc", "#error gone\n")
	_, err = b.trySetup(Choice{})
	assert.ErrorContains(t, err, "supports PyTorch 2.6 to 2.16, and this is 2.99.0")
}
