package gym

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/envs"
)

const (
	// tick is how often a wait for Python looks up. Waits are counted in ticks, so a job that is suspended does not time out.
	tick = 250 * time.Millisecond

	// A simulator may build or compile for long before its first step. After that, its own pace is the measure.
	startLimit = time.Hour
	leastLimit = 10 * time.Minute
	slowFactor = 10
	// firstNotice is the wait that earns a warning, unless the simulator is known to be slow.
	firstNotice  = 30 * time.Second
	noticeFactor = 3
	// stopGrace is how long an answer may take in a program that has been asked to stop. Slurm kills it after 30 s.
	stopGrace = 5 * time.Second
)

var activities = map[byte]string{
	askMake: "making the environment", askReset: "a reset", askStep: "a step", askStartRendering: "starting to render", askRender: "rendering",
}

// patience decides how long to wait for an answer.
type patience struct {
	name       string
	stuckAfter time.Duration   // 0 goes by the simulator's pace
	causes     []*func() error // of an interruption

	request         byte
	sent            time.Time
	waited, slowest time.Duration
	stepped, warned bool
}

func (w *patience) begin(request byte) {
	w.request, w.sent, w.waited, w.warned = request, time.Now(), 0, false
}

func (w *patience) answered() {
	w.stepped = w.stepped || w.request == askStep
	if w.request != askMake {
		w.slowest = max(w.slowest, w.waited)
	}
}

func (w *patience) limit() time.Duration {
	if !w.stepped {
		return cmp.Or(w.stuckAfter, startLimit)
	}
	return cmp.Or(w.stuckAfter, max(leastLimit, slowFactor*w.slowest))
}

// wait counts one more tick without an answer, and returns the reason to give up, if there is one.
func (w *patience) wait() error {
	w.waited += tick
	activity, passed := activities[w.request], time.Since(w.sent)
	for _, cause := range w.causes {
		if err := (*cause)(); err != nil && passed >= stopGrace {
			return fmt.Errorf("%w, and %s %w after %v", err, activity, envs.ErrGivenUp, passed.Round(time.Second))
		}
	}
	if w.waited >= w.limit() {
		return fmt.Errorf("%s is stuck, and %w after %v; if it is only slow, raise env.stuck_after", activity, envs.ErrGivenUp, w.limit())
	}
	if !w.warned && w.waited >= max(firstNotice, min(noticeFactor*w.slowest, w.limit()/2)) {
		w.warned = true
		fmt.Fprintf(os.Stderr, "\nwarning: %s: %s has taken %v and may be stuck; it is given up after %v (env.stuck_after), "+
			"or at Ctrl-C, which shows where Python stands\n", w.name, activity, w.waited, w.limit())
	}
	return nil
}

// InterruptWhen implements [envs.Interruptible], for the copy's siblings too.
func (e *env) InterruptWhen(cause func() error) (release func()) {
	w := &e.group.patience
	w.causes = append(w.causes, &cause)
	return func() {
		w.causes = slices.DeleteFunc(w.causes, func(other *func() error) bool { return other == &cause })
	}
}

// patientReader reads a process's replies for as long as its patience lasts.
type patientReader struct{ *process }

func (r patientReader) Read(into []byte) (int, error) {
	for {
		if err := r.replies.SetReadDeadline(time.Now().Add(tick)); err != nil {
			return 0, err
		}
		n, err := r.replies.Read(into)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if err := r.patience.wait(); err != nil {
			return 0, err
		}
	}
}

// stackFrame is a line of faulthandler's, but for one in our modules or the import system, whose names start with <.
var stackFrame = regexp.MustCompile(`(?m)^  File "[^<].*$`)

// giveUp ends the process, and adds to the reason where Python stood. A hang-up that leaves the stack's pipe open asks for that.
func (p *process) giveUp(reason error) error {
	closeAll(p.requests, p.replies)
	_ = p.stack.SetReadDeadline(time.Now().Add(exitPatience)) // A pipe has deadlines.
	stack, _ := io.ReadAll(p.stack)                           // Whatever came in time will do.
	p.stop()
	frames := stackFrame.FindAllString(string(stack), -1)
	if len(frames) == 0 {
		return reason
	}
	return fmt.Errorf("%w\nPython stood here, the most recent call first:\n%s", reason, strings.Join(frames, "\n"))
}
