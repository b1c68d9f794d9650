package torch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/forage-rl/forage/internal/cores"
)

// Options configure a session. The zero value is the CPU, at its fastest.
type Options struct {
	// Device is [CPU], [Auto], "cuda" or "cuda:N".
	Device Device
	// Threads is the number of CPU threads. Zero means the cores that the process may use, up to 8.
	Threads int
	// Kernels is the instruction set of the fused operators: "avx512", "avx2", or "stock" for their
	// twins, on a GPU too. With "layers", all networks run as a GPU's large ones do.
	// Empty means the variable FORAGE_KERNELS, or else the best that the CPU has.
	Kernels string
	// BFloat16 rounds the factors of products between hidden layers to 8 bits. Weights and sums stay float32. It is refused
	// on a CPU without AVX-512 BF16, unless other kernels are named: they imitate it, slowly.
	BFloat16 bool
	// NoGraphs makes every call of a [Step] an eager one.
	NoGraphs bool
	// TF32 lets a GPU round the factors of matrix products to 10 bits. It holds for the whole process.
	TF32 bool
	// Strict makes a [Step] fail if a GPU could not capture it. It selects the stock kernels, whose every operator it can see.
	Strict bool
	// HostRandom makes every generator draw on the CPU, so that two devices can be given the same
	// numbers. A step that draws them cannot be captured.
	HostRandom bool
	// Peers, if set, are the processes that this one trains with. No step is then captured.
	Peers Peers
	// GPU is the one that [Auto] and "cuda" stand for, counted round those that can be used.
	GPU int
	// Warn, if set, hears why a step could not be captured, or had to be captured again.
	Warn func(message string)
}

// Session holds tensors between calls of [Session.Do]. It is safe for concurrent use: calls take turns.
type Session struct {
	options Options
	stream  int64
	lasting *Scope
	pins    runtime.Pinner // Go memory that tensors look at

	turn   sync.Mutex
	holder atomic.Uintptr // the thread that has the turn

	// The rest belongs to that thread.
	thread    uintptr
	innermost *Scope // nil between calls
	noGrad    bool
	record    *record
	epoch     int // see Rerecord
	pass      *pass
	live      int
	words     []int64
	spare     [][]int64

	measurement *measurement // nil but under [Measure]
}

// Run calls f in a session of its own with the default options, and frees all that it made.
func Run(f func(s *Scope)) error { return RunWith(Options{}, f) }

// RunWith is [Run] with options.
func RunWith(options Options, f func(s *Scope)) error {
	n, err := Open(options)
	if err != nil {
		return err
	}
	defer n.Close() // for a panic; otherwise it is closed and checked below
	return errors.Join(n.Do(f), n.Close())
}

var tuneAllocator sync.Once

// Open loads libtorch if need be, and starts a session.
func Open(options Options) (*Session, error) {
	var err error
	if options.Device, err = options.Device.resolve(options.GPU); err != nil {
		return nil, err
	}
	if options.Threads < 0 {
		return nil, fmt.Errorf("cannot use %d threads", options.Threads)
	}
	if err := loadShim(); err != nil {
		return nil, err
	}
	// A batch of 256 rows is four to eight tasks, so more threads would only wait.
	options.Threads = cmp.Or(options.Threads, min(cores.Available(), 8))
	options.NoGraphs = options.NoGraphs || options.Peers != nil
	n := &Session{options: options}
	n.lasting = &Scope{session: n}

	var refused error
	if err := n.takeTurn(func() {
		tuneAllocator.Do(func() {
			n.control("keep_freed_memory")
			n.guardMemory()
		})
		if refused = n.chooseKernels(); refused == nil {
			refused = n.startGPU()
		}
	}); err != nil || refused != nil {
		return nil, errors.Join(err, refused)
	}
	return n, nil
}

func (n *Session) chooseKernels() error {
	names := n.kernelNames()
	named := cmp.Or(n.options.Kernels, os.Getenv("FORAGE_KERNELS"))
	chosen := cmp.Or(named, names[0])
	if !slices.Contains(names, chosen) {
		return fmt.Errorf("this CPU has no %q kernels; it has %q", chosen, names)
	}
	if n.options.Strict {
		chosen = "stock"
	}
	imitated := named != "" && chosen != "avx512"
	if n.options.BFloat16 && !n.options.Device.IsCUDA() && !imitated && !n.control("has_bfloat16")[0].(bool) {
		return errors.New("precision=bf16 is unavailable: this CPU lacks AVX-512 BF16; use precision=float32")
	}
	n.options.Kernels = chosen
	return nil
}

func (n *Session) kernelNames() (names []string) {
	for _, name := range n.control("kernel_names") {
		names = append(names, name.(string))
	}
	return names
}

// Options returns the session's options, with the device, threads and kernels as they were resolved.
func (n *Session) Options() Options { return n.options }

// Live returns the number of tensors and generators that the session's scopes own. Call it inside Do.
func (n *Session) Live() int { return n.live }

// Do calls f on a pinned thread, in a new scope. What must outlive the call belongs in [Scope.Lasting].
// A panic with an [*Error] is returned; any other panic goes on in the caller. Do may be nested.
func (n *Session) Do(f func(s *Scope)) error {
	if n.holder.Load() == thisThread() {
		return catch(func() { n.lasting.With(f) })
	}
	return n.takeTurn(func() {
		n.lasting.open("Do")
		n.enter()
		n.lasting.With(f)
	})
}

// Close frees all that the session holds. Closing twice is safe.
func (n *Session) Close() error {
	if n.holder.Load() == thisThread() {
		return &Error{Op: "Close", Cause: "called inside Do"}
	}
	return n.takeTurn(func() {
		if !n.lasting.ended {
			defer sharing.Delete(n)
			defer n.pins.Unpin()
			n.enter()
			n.lasting.end()
		}
	})
}

func (n *Session) takeTurn(f func()) error {
	n.turn.Lock()
	defer n.turn.Unlock()
	return catch(func() {
		onPinnedThread(func() {
			n.thread, n.innermost = thisThread(), n.lasting
			n.holder.Store(n.thread)
			defer func() {
				n.holder.Store(0)
				n.innermost = nil
			}()
			f()
		})
	})
}

// enter gives the thread, which other sessions use too, this session's settings.
func (n *Session) enter() {
	n.control("use_threads", n.options.Threads)
	n.control("use_kernels", n.options.Kernels, n.options.BFloat16)
	if index, isCUDA := n.options.Device.cudaIndex(); isCUDA {
		n.control("cuda_enter", index, n.stream, n.options.TF32)
	}
}

func (n *Session) checkThread(op string) {
	if n.holder.Load() != thisThread() {
		fail(op, "called outside Run or Do, or from a goroutine other than theirs")
	}
}

// catch returns the [*Error] that f panics with, if any.
func catch(f func()) error {
	if err := recovered(f); err != nil {
		return err
	}
	return nil
}

func recovered(f func()) (err *Error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			r.locate()
			err = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}
