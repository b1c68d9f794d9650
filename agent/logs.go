package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/logs"
	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/agent/internal/peers"
)

// Logger receives rows of a log. One that returns an error is closed and dropped with a warning,
// and the run goes on.
type Logger interface {
	// Log may be called several times for one step. It must not keep the values, nor wait for a network.
	Log(step int64, values map[string]float64) error
	Close() error
}

// RowLogger is a [Logger] that is also told when a step has no more to log. The run goes on only when
// EndRow returns, so a logger that cancels the run's context there stops it at that very step.
type RowLogger interface {
	Logger
	// EndRow is called after every step, whether or not it logged anything.
	EndRow()
}

func (a *Agent) endLogRow() {
	for _, l := range a.loggers {
		if byRow, is := l.(RowLogger); is {
			byRow.EndRow()
		}
	}
}

// startLoggers starts those that the settings ask for, once. None of them can keep a run from going on.
func (a *Agent) startLoggers() {
	c := &a.config
	a.loggers = slices.Clone(c.Loggers)
	if c.Log.Console && c.Progress != nil {
		a.console = logs.NewConsole(a.say)
		a.loggers = append(a.loggers, a.console)
	}
	if c.Log.WandB == "off" {
		return
	}
	a.id = cmp.Or(a.id, strings.ToLower(rand.Text()))
	name := fmt.Sprintf("%s-%s-seed%d", c.Algorithm.Name, cmp.Or(c.Env, "offline"), c.Seed)
	if c.Out != "" {
		name = filepath.Base(c.Out)
	}
	w, err := logs.StartWandB(logs.WandBRun{
		Project: c.Log.Project, Name: cmp.Or(c.Log.Name, name), ID: a.id, Offline: c.Log.WandB == "offline",
		Dir: cmp.Or(c.Out, os.Getenv("WANDB_DIR"), "."), Config: c.Values(),
	})
	if err != nil {
		a.warn(err.Error())
		return
	}
	a.loggers = append(a.loggers, w)
}

// Log adds values to the row of the present step, in every log. Callbacks may call it.
func (a *Agent) Log(values map[string]float64) {
	if len(values) == 0 || !a.started {
		return
	}
	if a.dir != nil {
		// After a failed write the row waits in memory, and the next checkpoint writes it or fails.
		if err := a.dir.Log(a.step, values); err != nil && !a.logFailed {
			a.logFailed = true
			a.warn(fmt.Sprintf("logging at step %d: %v", a.step, err))
		}
	}
	a.loggers = slices.DeleteFunc(a.loggers, func(l Logger) bool {
		err := l.Log(a.step, values)
		if err != nil {
			a.warn(fmt.Sprintf("%v; the run goes on without this log", err))
			_ = l.Close() // The first error says more.
		}
		return err != nil
	})
}

// logStats writes the row of the statistics since the last.
func (a *Agent) logStats(ctx context.Context) error {
	log := a.setup.log
	if err := log.Read(); err != nil {
		return err
	}
	if err := peers.Pool(a.config.Peers, log.Means); err != nil {
		return err
	}
	values := log.TakeStats()
	if a.config.Algorithm.drawsBatches() {
		discount, _ := a.config.Values()["discount"].(float64)
		metrics.ToLogUnits(values, a.setup.Transform, discount)
	}
	log.Means.MoveTo(values)
	err := a.tell(ctx, Event{Moment: Logging, Values: values})
	a.Log(values)
	return err
}

func (a *Agent) closeLoggers() {
	for _, l := range a.loggers {
		if err := l.Close(); err != nil {
			a.warn(err.Error())
		}
	}
	a.loggers = nil
}

func (a *Agent) warn(message string) { a.say("warning: " + message) }

func (a *Agent) say(message string) {
	if a.bar != nil {
		a.bar.Println(message)
	} else {
		fmt.Fprintln(cmp.Or(a.config.Progress, io.Discard), message)
	}
}
