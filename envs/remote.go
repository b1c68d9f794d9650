package envs

import (
	"errors"
	"sync"
)

// A remote is an environment that lives in another process. A [Vector] of them puts several copies in
// each process, and steps them all with one message to it.
type remote interface {
	// Sibling makes another copy in the same process. Siblings must not be used concurrently.
	Sibling() (Env, error)

	// Announce promises that the next call is Step with this action, which has been checked, and that
	// Reset with nextSeed follows if that ends the episode. Once every sibling has announced, the
	// process sets to work.
	Announce(action []float32, nextSeed uint64)
}

// Each process takes time to start and memory to keep, so a machine of many cores does not get one
// for each.
const maxProcesses = 8

// newCopy makes the next copy. Remote ones are dealt to the processes in turn.
func (v *Vector) newCopy(newEnv func() (Env, error)) (Env, error) {
	if len(v.remotes) < v.processes {
		return newEnv()
	}
	return sibling(v.copies[len(v.remotes)-v.processes])
}

// stepRemotes sets every process to work, and then collects the results. Once one is given up, the rest are not waited for.
func (v *Vector) stepRemotes() {
	for i, remote := range v.remotes {
		remote.Announce(row(v.actions, v.sizes.action, i), EpisodeSeed(v.seed, i, v.tallies[i].Started))
	}
	for i := range v.copies {
		if v.errs[i] = v.stepCopy(i); errors.Is(v.errs[i], ErrGivenUp) {
			return
		}
	}
}

// closeRemotes ends the processes side by side, since each may hang for some seconds.
func (v *Vector) closeRemotes() error {
	errs := make([]error, v.Len())
	var closing sync.WaitGroup
	for first := range v.processes {
		closing.Go(func() {
			for i := first; i < v.Len(); i += v.processes {
				errs[i] = v.copies[i].Close()
			}
		})
	}
	closing.Wait()
	return errors.Join(errs...)
}

func sibling(env Env) (Env, error) {
	s, stacked := env.(*stack)
	if !stacked {
		return env.(remote).Sibling()
	}
	inner, err := sibling(s.Env)
	if err != nil {
		return nil, err
	}
	return StackFrames(inner, s.frames)
}

// unstacked looks through frame stacks alone: another wrapper might change the actions.
func unstacked(env Env) Env {
	if s, ok := env.(*stack); ok {
		return unstacked(s.Env)
	}
	return env
}
