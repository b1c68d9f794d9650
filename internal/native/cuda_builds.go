package native

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cudaBuild is what a libtorch with CUDA asks of a driver and a card.
type cudaBuild struct {
	route Route
	cuda  string // its version of CUDA
	code  string // its kernels in nvcc's words: sm_75 is machine code, and compute_75 is PTX
}

// downloads are the builds that set-up can fetch. A route's first is preferred, and its last runs on the most machines.
// The kernels are those in each one's ATen/cuda/CUDAConfig.h.
var downloads = []cudaBuild{
	{RouteConda, "13.0", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_110 sm_120 compute_120"},
	{RouteConda, "12.9", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"},
	{RoutePip, "12.8", "sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"},
}

func downloadsOf(route Route) []cudaBuild {
	return slices.DeleteFunc(slices.Clone(downloads), func(b cudaBuild) bool { return b.route != route })
}

// widest returns the route's build that runs on the most machines.
func widest(route Route) cudaBuild {
	builds := downloadsOf(route)
	return builds[len(builds)-1]
}

var (
	runtimeVersion = regexp.MustCompile(`^libcudart.*\.so\.(\d+)`)
	codeOption     = regexp.MustCompile(`code=(\w+)`)
	codeName       = regexp.MustCompile(`(sm|compute)_(\d+)(a?)`)
)

// cudaBuild describes the libtorch of a set-up that has CUDA. What cannot be read stays empty, and asks nothing.
func (in *install) cudaBuild() cudaBuild {
	dep, b := in.Parts[Torch], cudaBuild{route: in.Choice.Route}
	for _, library := range dep.Libraries {
		if match := runtimeVersion.FindStringSubmatch(filepath.Base(library)); match != nil {
			b.cuda = match[1]
		}
	}
	header, _ := os.ReadFile(filepath.Join(in.cache.abs(dep.Includes[0]), "ATen/cuda/CUDAConfig.h"))
	for _, match := range codeOption.FindAllSubmatch(header, -1) {
		b.code += " " + string(match[1])
	}
	return b
}

// cannotRun says why the build does not work with a driver and one of its GPUs, or returns "".
func (b cudaBuild) cannotRun(d driver, gpu GPU) string {
	var has []string
	fits := false
	for _, match := range codeName.FindAllStringSubmatch(b.code, -1) {
		target, _ := strconv.Atoi(match[2])
		has = append(has, dotted(target))
		switch {
		case match[3] != "": // It uses what only that one architecture has.
			fits = fits || gpu.capability == target
		case match[1] == "sm":
			fits = fits || gpu.capability >= target && gpu.capability/10 == target/10
		default:
			fits = fits || gpu.capability >= target
		}
	}
	if !fits && has != nil && gpu.capability != 0 {
		return fmt.Sprintf("it has compute capability %s, and libtorch for CUDA %s has kernels only for %s",
			dotted(gpu.capability), b.cuda, strings.Join(slices.Compact(has), ", "))
	}
	if major, _ := majorMinor(b.cuda); major > d.cuda {
		needed := "a newer one"
		if least, known := leastDriver[major]; known {
			needed = fmt.Sprintf("driver %d or later", least)
		}
		return fmt.Sprintf("the NVIDIA driver is too old: it runs CUDA %d, and libtorch for CUDA %s needs %s", d.cuda, b.cuda, needed)
	}
	return ""
}

func dotted(capability int) string { return fmt.Sprintf("%d.%d", capability/10, capability%10) }

// runs counts the driver's GPUs that the build works with.
func (b cudaBuild) runs(d driver) (count int) {
	for _, gpu := range d.gpus {
		if b.cannotRun(d, gpu) == "" {
			count++
		}
	}
	return count
}

// refusal returns an error if there are GPUs, and the build works with none.
func (b cudaBuild) refusal(d driver) error {
	if len(d.gpus) == 0 || b.runs(d) > 0 {
		return nil
	}
	gpu := d.gpus[0]
	return fmt.Errorf("cannot use the %s: %s%s", gpu.Name, b.cannotRun(d, gpu), remedy(b.route, d, gpu))
}

// remedy returns the end of a sentence that names a download which works with the GPU, if there is one.
func remedy(route Route, d driver, gpu GPU) string {
	var routes []Route
	for _, b := range downloads {
		if b.cannotRun(d, gpu) == "" {
			routes = append(routes, b.route)
		}
	}
	switch {
	case slices.Contains(routes, route):
		return "; run `forage setup --cuda`"
	case slices.Contains(routes, RoutePip) && slices.Contains(routes, RouteConda):
		return "; `forage setup --route auto --cuda` downloads a libtorch that can"
	case routes != nil:
		return fmt.Sprintf("; `forage setup --route %s --cuda` downloads a libtorch that can", routes[0])
	}
	return ""
}
