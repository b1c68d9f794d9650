package native

import (
	"slices"
	"strings"
)

// GPUs returns the NVIDIA cards that the process can see, in CUDA's order. It does not load libtorch.
// If there are none, or the user has set up for the CPU, whyNone says so.
func GPUs() (gpus []GPU, whyNone string, err error) {
	in, err := selected(Torch)
	if err != nil {
		return nil, "", err
	}
	if in.Choice.CPU {
		return nil, "libtorch was set up with --cpu; run `forage setup --cuda`", nil
	}
	d := findDriver()
	if len(d.gpus) == 0 {
		whyNone = "no NVIDIA GPU is visible; check the driver, CUDA_VISIBLE_DEVICES, and that the job asked for one"
		if !in.Parts[Torch].CUDA {
			whyNone = "no NVIDIA GPU is visible, and libtorch was set up without CUDA, which `forage setup --cuda` adds"
		}
		return nil, whyNone, nil
	}
	gpus = slices.Clone(d.gpus)
	for i, gpu := range gpus {
		problems := slices.DeleteFunc([]string{d.failure, in.cannotUse(d, gpu)}, func(problem string) bool { return problem == "" })
		gpus[i].Problem = strings.Join(problems, ", and ")
	}
	return gpus, "", nil
}

func (in *install) cannotUse(d driver, gpu GPU) string {
	problem := "libtorch was set up without CUDA"
	switch {
	case in.Parts[Torch].CUDA:
		problem = in.cudaBuild().cannotRun(d, gpu)
	case in.NoCUDA != "":
		return problem + ", because " + in.NoCUDA
	}
	if problem == "" {
		return ""
	}
	advice := remedy(in.Choice.Route, d, gpu)
	if advice == "" && !in.Parts[Torch].CUDA {
		return widest(RouteConda).cannotRun(d, gpu)
	}
	return problem + advice
}
