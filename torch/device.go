package torch

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Device names where tensors live: "cpu", or "cuda:N" for a GPU. "cuda" is the first GPU.
type Device string

const (
	// CPU is the host. The empty Device means it too.
	CPU Device = "cpu"
	// Auto is the first GPU if one can be used, and otherwise the CPU.
	Auto Device = "auto"
)

var deviceName = regexp.MustCompile(`^(|auto|cpu|cuda(:\d{1,3})?)$`)

// Validate checks the spelling. Whether the device exists shows in [Open].
func (d Device) Validate() error {
	if !deviceName.MatchString(string(d)) {
		return fmt.Errorf("unknown device %q; use auto, cpu, cuda or cuda:N", d)
	}
	return nil
}

// IsCUDA reports whether the device is a GPU.
func (d Device) IsCUDA() bool { return strings.HasPrefix(string(d), "cuda") }

func (d Device) cudaIndex() (int, bool) {
	_, number, _ := strings.Cut(string(d), ":")
	index, _ := strconv.Atoi(number)
	return index, d.IsCUDA()
}

func (n *Session) gpus() (count int, whyNone string) {
	found := n.control("cuda_count")
	return int(found[0].(int64)), found[1].(string)
}

func (n *Session) chooseDevice() error {
	asked := n.options.Device
	n.options.Device = CPU
	if asked != Auto && !asked.IsCUDA() {
		return nil
	}
	index, _ := asked.cudaIndex()
	switch count, whyNone := n.gpus(); {
	case count == 0 && asked == Auto:
		return nil
	case count == 0:
		return fmt.Errorf("cannot use the device %s: %s", asked, whyNone)
	case asked == Auto || asked == "cuda":
		index = n.options.GPU % count
	case index >= count:
		return fmt.Errorf("cannot use the device %s: the last GPU here is cuda:%d", asked, count-1)
	}
	n.options.Device = Device("cuda:" + strconv.Itoa(index))
	n.stream = n.control("cuda_stream", index)[0].(int64)
	return nil
}

// Machine describes the library and the hardware that it sees.
type Machine struct {
	Version string   // of libtorch
	Kernels []string // the values that Options.Kernels can take, best first
	GPUs    []string // the name of each
	NoGPU   string   // if there is none, why
}

// Machine describes the library and the hardware. It starts the CUDA driver, if there is one.
func (s *Scope) Machine() Machine {
	n := s.open("Machine")
	m := Machine{Version: n.control("version")[0].(string), Kernels: n.kernelNames()}
	count, whyNone := n.gpus()
	if count == 0 {
		m.NoGPU = whyNone
	}
	for i := range count {
		m.GPUs = append(m.GPUs, n.control("cuda_name", i)[0].(string))
	}
	return m
}

// FreeMemory returns the bytes that are free on a GPU. On the CPU, known is false.
func (s *Scope) FreeMemory() (bytes int64, known bool) {
	if !s.Device().IsCUDA() {
		return 0, false
	}
	return s.open("FreeMemory").control("cuda_free_bytes")[0].(int64), true
}

// PeakFlops measures the float32 operations per second that the session's CPU threads reach on
// multiply-adds alone, which no network can pass. It takes about half a second.
func (s *Scope) PeakFlops() (best float64) {
	for range 20 {
		start := time.Now()
		flops := s.open("PeakFlops").control("multiply_adds", 10_000_000)[0].(float64)
		best = max(best, flops/time.Since(start).Seconds())
	}
	return best
}
