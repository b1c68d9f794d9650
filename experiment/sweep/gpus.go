package sweep

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/forage-rl/forage/internal/native"
)

// gpus hands out the machine's GPUs. Each run sees only its own, so it needs no device number.
type gpus struct {
	names []string // As CUDA_VISIBLE_DEVICES takes them.
	mu    sync.Mutex
	users []int
}

// wantsGPU leaves out a run that names its GPU, as in cuda:1.
func wantsGPU(j job) bool { return j.Device == "cuda" || j.Device == "auto" && builtForCUDA() }

var builtForCUDA = sync.OnceValue(func() bool { return native.Status().CUDA })

// findGPUs returns nil if it finds none. It does not load CUDA, which would hold memory on a GPU.
func findGPUs() *gpus {
	list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !set {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		if out, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader").Output(); err == nil {
			list = string(out)
		}
	}
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	// CUDA ignores the list from its first negative number on.
	if i := slices.IndexFunc(names, func(name string) bool { return name[0] == '-' }); i >= 0 {
		names = names[:i]
	}
	if len(names) == 0 {
		return nil
	}
	return &gpus{names: names, users: make([]int, len(names))}
}

// take returns the variables that give a run the GPU with the fewest runs.
func (g *gpus) take(j job) (env []string, release func()) {
	if g == nil || !wantsGPU(j) {
		return nil, func() {}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.users, slices.Min(g.users))
	g.users[i]++
	return []string{"CUDA_VISIBLE_DEVICES=" + g.names[i]}, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.users[i]--
	}
}
