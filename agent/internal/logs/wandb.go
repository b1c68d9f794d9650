package logs

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

//go:embed wandb_client.py
var wandbClient string

// WandBRun says where a run goes in Weights & Biases.
type WandBRun struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	// ID names the run for good: logging to it again continues it.
	ID string `json:"id"`
	// Offline writes files for `wandb sync`, and uses no network.
	Offline bool `json:"offline"`
	// Dir is where the client keeps its folder "wandb".
	Dir    string         `json:"dir"`
	Config map[string]any `json:"config"`
}

// WandB logs through the makers' own client, in the Python of FORAGE_PYTHON or else python3.
type WandB struct {
	cmd    *exec.Cmd
	lines  chan []byte
	exited chan struct{}
	output bytes.Buffer // read only after it has exited
}

const (
	wandbBacklog = 10_000 // rows
	// wandbPatience is within Slurm's 30 s of grace, and the run is saved before it starts.
	wandbPatience = 25 * time.Second
)

// StartWandB starts the client, and does not wait for it. The caller must Close the logger.
func StartWandB(run WandBRun) (*WandB, error) {
	w := &WandB{
		cmd:   exec.Command(cmp.Or(os.Getenv("FORAGE_PYTHON"), "python3"), "-c", wandbClient),
		lines: make(chan []byte, wandbBacklog), exited: make(chan struct{}),
	}
	w.cmd.Stderr, w.cmd.WaitDelay = &w.output, time.Second
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of a terminal's Ctrl-C
	input, err := w.cmd.StdinPipe()
	if err == nil {
		err = w.send(run)
	}
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the client of Weights & Biases; FORAGE_PYTHON names a Python that has it: %w", err)
	}
	go func() {
		for line := range w.lines {
			_, _ = input.Write(line) // If it has gone, its exit says why.
		}
		_ = input.Close()
	}()
	go func() {
		_ = w.cmd.Wait() // ProcessState keeps the result.
		close(w.exited)
	}()
	return w, nil
}

func (w *WandB) send(message any) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	select {
	case <-w.exited:
		return w.failure()
	default:
	}
	select {
	case w.lines <- append(line, '\n'):
		return nil
	default:
		return fmt.Errorf("the client of Weights & Biases is %d rows behind", wandbBacklog)
	}
}

func (w *WandB) failure() error {
	text := strings.TrimSpace(w.output.String())
	return fmt.Errorf("the client of Weights & Biases ended (%v): %s", w.cmd.ProcessState, text[strings.LastIndex(text, "\n")+1:])
}

// Log implements agent.Logger.
func (w *WandB) Log(step int64, values map[string]float64) error {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_ string, x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	return w.send(map[string]any{"step": step, "values": values})
}

// Close implements agent.Logger. It waits for the client to finish, but not for long.
func (w *WandB) Close() error {
	close(w.lines)
	select {
	case <-w.exited:
	case <-time.After(wandbPatience):
		_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) // It may have just ended.
		<-w.exited
		return errors.New("the client of Weights & Biases did not finish in time; `wandb sync` sends what it kept")
	}
	if !w.cmd.ProcessState.Success() {
		return w.failure()
	}
	return nil
}
