package dynamics

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/forage-rl/forage/agent/rundir"
)

// Reuse says where an offline run may find its model instead of fitting it.
type Reuse struct {
	From  string `key:"from" help:"take the fitted model of this run folder or file" path:"model.safetensors"`
	Cache string `key:"cache" help:"a folder of models that runs share: the first to need one fits it, and the others wait" resume:"moves"`
}

// source gets a fitted model, from wherever the settings say.
type source struct {
	model  *Ensemble
	cached string // the model's file in the cache, if there is one
	lock   *flock.Flock
	told   time.Time
}

// fit does the next piece of that.
func (c *source) fit(quiet bool) (more bool, err error) {
	m := c.model
	if c.cached != "" && c.lock == nil {
		if ours, err := c.claim(); err != nil || !ours {
			return true, err
		}
		if _, err := os.Stat(c.cached); err == nil {
			if err := m.load(c.cached); err != nil {
				return false, err
			}
			m.run.Say(fmt.Sprintf("The model is from %s, with a held-out error of %.4g.", c.cached, m.holdoutError()))
			return false, c.close()
		}
	}
	if more, err = m.Fit(); err != nil || quiet {
		return more, err
	}
	switch p := m.progress; {
	case !more:
		m.run.Say(fmt.Sprintf("Fitted the model in %d epochs, to a held-out error of %.4g.", p.Epoch, m.holdoutError()))
	case p.Epoch > 0:
		c.sometimes(fmt.Sprintf("Fitting the model: after %d epochs, the held-out error is %.4g.", p.Epoch, m.holdoutError()))
	default:
		c.sometimes("Fitting the model.")
	}
	if more || c.cached == "" {
		return more, nil
	}
	if err := m.save(c.cached); err != nil {
		return false, err
	}
	return false, c.close()
}

// claim takes the right to fit the cached model, or waits a moment. Without locks each run fits its
// own, which comes to the same.
func (c *source) claim() (ours bool, err error) {
	if err := os.MkdirAll(filepath.Dir(c.cached), 0o777); err != nil {
		return false, fmt.Errorf("model.cache: %w", err)
	}
	lock := flock.New(c.cached+".lock", flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); locked || err != nil {
		c.lock = lock
		return true, nil
	}
	c.sometimes("Waiting for another run to fit " + c.cached + ".")
	time.Sleep(100 * time.Millisecond)
	return false, nil
}

func (c *source) sometimes(message string) {
	if time.Since(c.told) > 30*time.Second {
		c.told = time.Now()
		c.model.run.Say(message)
	}
}

// keep writes the model into the run's folder.
func (c *source) keep() error {
	if folder := c.model.run.Folder; folder != "" {
		return c.model.save(filepath.Join(folder, rundir.ModelFile))
	}
	return nil
}

func (c *source) close() error {
	if c.lock == nil {
		return nil
	}
	return c.lock.Close()
}
