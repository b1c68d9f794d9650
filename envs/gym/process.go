package gym

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/native"
)

// A message is one of these letters, a little-endian uint32 length, and that many bytes.
const (
	askMake, askReset, askStep   = 'm', 'r', 's'
	askStartRendering, askRender = 'v', 'f'
	replyError                   = 'e'

	headerSize = 5
)

// exitPatience is longer than the time that forage_supervisor.py gives the environments to close.
const exitPatience = 5 * time.Second

func findPython() (string, error) {
	if chosen := os.Getenv("FORAGE_PYTHON"); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("FORAGE_PYTHON must name a Python program: %w", err)
		}
		return path, nil
	}
	return usualPython()
}

var usualPython = sync.OnceValues(func() (string, error) {
	const hasGymnasium = "import importlib.util, sys; sys.exit(importlib.util.find_spec('gymnasium') is None)"
	if exec.Command("python3", "-c", hasGymnasium).Run() == nil {
		return "python3", nil
	}
	if own := native.Python(); own != "" {
		return own, nil
	}
	return "", errors.New("no Python with gymnasium was found; name one with FORAGE_PYTHON, or run `forage setup`")
})

// process is a Python that runs the script. After one failure, every call returns that error.
type process struct {
	cmd                      *exec.Cmd
	exited                   chan struct{}
	requests, replies, stack *os.File
	reader                   *bufio.Reader
	patience                 patience
	out, in                  []byte
	err                      error
}

func startProcess(w patience) (*process, error) {
	python, err := findPython()
	if err != nil {
		return nil, err
	}
	program, err := script()
	if err != nil {
		return nil, err
	}
	p := &process{exited: make(chan struct{}), patience: w}
	p.reader = bufio.NewReader(patientReader{p})
	theirs := make([]*os.File, 3)
	var errRequests, errReplies, errStack error
	theirs[0], p.requests, errRequests = os.Pipe()
	p.replies, theirs[1], errReplies = os.Pipe()
	p.stack, theirs[2], errStack = os.Pipe()
	defer closeAll(theirs...)

	// A script on standard input finds the user's modules in the working folder.
	p.cmd = exec.Command(python, "-u", "-")
	p.cmd.Stdin = strings.NewReader(program)
	p.cmd.Stdout, p.cmd.Stderr = os.Stderr, os.Stderr // our own standard output holds results alone
	p.cmd.ExtraFiles = theirs
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of a terminal's Ctrl-C
	if err = errors.Join(errRequests, errReplies, errStack); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		closeAll(p.requests, p.replies, p.stack)
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState keeps the result.
		p.killGroup()    // what is left if the supervisor itself was killed
		close(p.exited)
	}()
	return p, nil
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // A pipe fails only when it is not open.
	}
}

func (p *process) killGroup() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) } // It may be empty.

// send starts a request. Its failure is for receive to report.
func (p *process) send(letter byte, body []byte) {
	if p.err != nil {
		return
	}
	p.patience.begin(letter)
	p.out = append(binary.LittleEndian.AppendUint32(append(p.out[:0], letter), uint32(len(body))), body...)
	if _, err := p.requests.Write(p.out); err != nil {
		p.err = p.died()
	}
}

// receive returns a reply, which holds until the next.
func (p *process) receive() ([]byte, error) {
	if !p.read(headerSize) {
		return nil, p.err
	}
	p.patience.answered()
	letter := p.in[0]
	if p.read(int(binary.LittleEndian.Uint32(p.in[1:]))) && letter == replyError {
		p.err = errors.New(string(p.in))
	}
	return p.in, p.err
}

func (p *process) read(size int) bool {
	if p.err != nil {
		return false
	}
	p.in = slices.Grow(p.in[:0], size)[:size]
	if _, err := io.ReadFull(p.reader, p.in); errors.Is(err, envs.ErrGivenUp) {
		p.err = p.giveUp(err)
	} else if err != nil {
		p.err = p.died()
	}
	return p.err == nil
}

func (p *process) call(letter byte, body []byte) ([]byte, error) {
	p.send(letter, body)
	return p.receive()
}

func (p *process) died() error {
	p.stop()
	return fmt.Errorf("%s ended without an answer (%v); anything it printed is above", p.cmd.Path, p.cmd.ProcessState)
}

// stop hangs up, at which Python closes its environments and exits. Stopping twice is safe.
func (p *process) stop() {
	closeAll(p.stack, p.requests, p.replies) // the stack's first, or Python would be asked for it
	select {
	case <-p.exited:
	case <-time.After(exitPatience):
		p.killGroup()
		<-p.exited
	}
}
