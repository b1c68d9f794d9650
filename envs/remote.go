package envs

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
func (v *Vector) newCopy(newEnv func() (Env, error), processes int) (Env, error) {
	if len(v.remotes) < processes {
		return newEnv()
	}
	return sibling(v.copies[len(v.remotes)-processes])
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
