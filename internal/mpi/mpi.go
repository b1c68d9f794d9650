// Package mpi joins the processes that mpirun or srun has started. It loads the MPI library that is
// installed, and so needs none to be built. It knows the interfaces of Open MPI and of MPICH's family.
package mpi

/*
#include <stdint.h>

// A handle is a pointer in Open MPI and an int in MPICH. Either travels in one register.
typedef uintptr_t handle;
static int init(void* f, int* level) { return ((int (*)(void*, void*, int, int*))f)(0, 0, 2, level); }
static int finalize(void* f) { return ((int (*)(void))f)(); }
static int stop(void* f, handle world, int status) { return ((int (*)(handle, int))f)(world, status); }
static int ask(void* f, handle world, int* answer) { return ((int (*)(handle, int*))f)(world, answer); }
static int sum(void* f, handle place, void* values, int n, handle type, handle op, handle world) {
	return ((int (*)(handle, void*, int, handle, handle, handle))f)(place, values, n, type, op, world);
}
static int transmit(void* f, void* data, int n, handle type, int rank, handle world) {
	return ((int (*)(void*, int, handle, int, int, handle))f)(data, n, type, rank, 0, world);
}
static int receive(void* f, void* data, int n, handle type, int rank, handle world) {
	int64_t status[8];
	return ((int (*)(void*, int, handle, int, int, handle, void*))f)(data, n, type, rank, 0, world, status);
}
*/
import "C"

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe"

	"github.com/forage-rl/forage/internal/native"
)

// World is this process among the others. One goroutine at a time may use it. If a call fails, MPI ends the job.
type World struct {
	rank, size                                       C.int
	functions                                        map[string]unsafe.Pointer
	world, bytes, floats, doubles, addition, inPlace C.handle
}

// Join returns nil unless a launcher has started several processes, and FORAGE_MPI is not "off".
// Any other value of that variable is the library to load.
func Join() (*World, error) {
	started, chosen := launched(), os.Getenv("FORAGE_MPI")
	if started < 2 || chosen == "off" {
		return nil, nil
	}
	// A system's MPI would bring in a C++ library too old for conda's libtorch. If this fails, its user says why.
	_, _ = native.Open(native.Torch)
	w := &World{functions: map[string]unsafe.Pointer{}}
	err := w.load(libraries(chosen))
	var level C.int
	switch {
	case err != nil:
	case C.init(w.functions["Init_thread"], &level) != 0 || level < 2:
		err = errors.New("the MPI library does not start with MPI_THREAD_SERIALIZED")
	case C.ask(w.functions["Comm_rank"], w.world, &w.rank) != 0 || C.ask(w.functions["Comm_size"], w.world, &w.size) != 0 || int(w.size) != started:
		err = fmt.Errorf("the MPI library sees only %d, so it is not the launcher's; srun may need --mpi=pmix or --mpi=pmi2", w.size)
	}
	if err != nil {
		return nil, fmt.Errorf("%d processes were started to train together, but %w. FORAGE_MPI names the library, and FORAGE_MPI=off lets each train alone", started, err)
	}
	return w, nil
}

// libraries lists those to try: first the launcher's own kind, and first where mpirun was installed.
func libraries(chosen string) (paths []string) {
	if chosen != "" {
		return []string{chosen}
	}
	names := []string{"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"}
	if os.Getenv("OMPI_COMM_WORLD_SIZE") == "" && os.Getenv("PMIX_RANK") == "" {
		slices.Reverse(names)
	}
	launcher, err := exec.LookPath("mpirun")
	if err == nil {
		launcher, err = filepath.EvalSymlinks(launcher)
	}
	for _, name := range names {
		if err == nil {
			paths = append(paths, filepath.Join(launcher, "..", "..", "lib", name))
		}
		paths = append(paths, name)
	}
	return paths
}

func (w *World) load(paths []string) error {
	var lib *native.Library
	var err error
	for i := 0; lib == nil && i < len(paths); i++ {
		lib, err = native.OpenShared(paths[i])
	}
	if lib == nil {
		return fmt.Errorf("no MPI library loads (%w); install Open MPI or MPICH", err)
	}
	for _, name := range []string{"Init_thread", "Finalize", "Abort", "Comm_rank", "Comm_size", "Allreduce", "Send", "Recv"} {
		if w.functions[name], err = lib.Symbol("MPI_" + name); err != nil {
			return err
		}
	}
	handle := func(openMPI string, mpich uintptr) C.handle {
		address, _ := lib.Symbol("ompi_mpi_" + openMPI)
		return C.handle(cmp.Or(uintptr(address), mpich))
	}
	w.world, w.addition = handle("comm_world", 0x44000000), handle("op_sum", 0x58000003)
	w.bytes, w.floats, w.doubles = handle("byte", 0x4c00010d), handle("float", 0x4c00040a), handle("double", 0x4c00080b)
	if w.inPlace = 1; w.world == 0x44000000 {
		w.inPlace = ^C.handle(0)
	}
	return nil
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return int(w.rank) }

// Size returns the number of processes.
func (w *World) Size() int { return int(w.size) }

// piece keeps a count within an int of C's.
const piece = 1 << 28

// Sum32 replaces the values, on every process, by their sums over all.
func (w *World) Sum32(values []float32) { sum(w, values, w.floats) }

// Sum64 is [World.Sum32] in double precision.
func (w *World) Sum64(values []float64) { sum(w, values, w.doubles) }

func sum[T any](w *World, values []T, kind C.handle) {
	for part := range slices.Chunk(values, piece) {
		C.sum(w.functions["Allreduce"], w.inPlace, unsafe.Pointer(&part[0]), C.int(len(part)), kind, w.addition, w.world)
	}
}

// Send gives a message to another process, and may wait until that takes it.
func (w *World) Send(rank int, message []byte) {
	for _, data := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(message))), message} {
		for part := range slices.Chunk(data, piece) {
			C.transmit(w.functions["Send"], unsafe.Pointer(&part[0]), C.int(len(part)), w.bytes, C.int(rank), w.world)
		}
	}
}

// Receive waits for the next message from another process.
func (w *World) Receive(rank int) []byte {
	take := func(length uint64) []byte {
		data := make([]byte, length)
		for part := range slices.Chunk(data, piece) {
			C.receive(w.functions["Recv"], unsafe.Pointer(&part[0]), C.int(len(part)), w.bytes, C.int(rank), w.world)
		}
		return data
	}
	return take(binary.LittleEndian.Uint64(take(8)))
}

// Leave is the last call of every process, in a job that ends in good order.
func (w *World) Leave() { C.finalize(w.functions["Finalize"]) }

// Abort ends every process of the job.
func (w *World) Abort(status int) { C.stop(w.functions["Abort"], w.world, C.int(status)) }
