package native

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// GPU is an NVIDIA card that the process can see.
type GPU struct {
	Name string
	// Problem says why the libtorch that is set up cannot use it, and what to do. It is empty if there is none.
	Problem string

	capability int // 75 for compute capability 7.5, or 0 if it is not known
}

// driver is what NVIDIA's driver says of this machine. One with no GPUs may be no driver at all.
type driver struct {
	cuda    int   // the major version of the newest CUDA that it runs
	gpus    []GPU // in CUDA's order
	failure string
}

// leastDriver is the first driver for each major version of CUDA, from NVIDIA's table of minor version compatibility.
var leastDriver = map[int]int{11: 450, 12: 525, 13: 580}

// findDriver starts no context, so it takes no memory on a GPU. Tests replace it.
var findDriver = func() driver {
	if list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set && (list == "" || list[0] == '-') {
		return driver{}
	}
	return askDriver()
}

var askDriver = sync.OnceValue(func() driver {
	d, err := askLibcuda()
	if err != nil {
		// A container may be given the GPUs and nvidia-smi, but not the library.
		d = askSMI()
		d.failure = "the NVIDIA driver's library cannot be used (" + err.Error() + ")"
	}
	return d
})

const smiTimeout = 30 * time.Second

func askSMI() (d driver) {
	ctx, cancel := context.WithTimeout(context.Background(), smiTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader").Output()
	if err != nil {
		return d
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, ",")
		if len(fields) != 3 {
			continue
		}
		release, _ := majorMinor(fields[1])
		for cuda, least := range leastDriver {
			if release >= least {
				d.cuda = max(d.cuda, cuda)
			}
		}
		major, minor := majorMinor(fields[2])
		d.gpus = append(d.gpus, GPU{Name: fields[0], capability: 10*major + minor})
	}
	return d
}
