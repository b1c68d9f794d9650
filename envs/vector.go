package envs

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
)

// Vector steps copies of an environment together, and starts a copy's next episode as soon as one
// ends. Its slices have a row for each copy. What a copy does follows from the seed, its own index
// and its own actions, and not from the number of copies or of workers.
//
// A Vector is not safe for concurrent use.
type Vector struct {
	spec    Spec
	copies  []Env
	seed    uint64
	tallies []tally
	obs     []float32

	actions []float32 // of the step under way
	last    Transitions
	errs    []error
	pool    *pool // nil once closed
}

// tally is a copy's progress. Its fields are exported for encoding/binary.
type tally struct {
	Started uint64 // episodes begun so far
	Length  int64
	Return  float64
}

// Transitions is one step of every copy. Its slices belong to the Vector, whose next Step reuses them.
type Transitions struct {
	Obs      []float32 // what the actions answered
	Next     []float32 // what they led to: at an episode's end its final observation, not the next one's first
	Outcomes []Outcome
	Returns  []float64 // of each episode so far, this step included; so at its end, the totals
	Lengths  []int
}

// VectorConfig says how to run a [Vector].
type VectorConfig struct {
	Copies int
	Seed   uint64
	// Workers is the most cores to step on; 0 means all that Go may use. Steps too quick to be
	// worth sharing stay on the caller's.
	Workers int
}

// EpisodeSeed returns the seed of one episode of one copy in a run. It is a hash of all three
// numbers, so runs with neighbouring seeds do not share episodes, as they would with seed + index.
func EpisodeSeed(seed uint64, index int, episode uint64) uint64 {
	var key [24]byte
	binary.LittleEndian.PutUint64(key[0:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(index))
	binary.LittleEndian.PutUint64(key[16:], episode)
	sum := sha256.Sum256(key[:])
	return binary.LittleEndian.Uint64(sum[:])
}

// NewVector makes the copies with newEnv, and starts the first episode of each.
func NewVector(newEnv func() (Env, error), cfg VectorConfig) (*Vector, error) {
	n := cfg.Copies
	if n < 1 || cfg.Workers < 0 {
		return nil, fmt.Errorf("a vector needs at least 1 copy and at least 0 workers, not %d and %d", n, cfg.Workers)
	}
	v := &Vector{}
	for i := range n {
		env, err := newEnv()
		if err != nil {
			return nil, errors.Join(err, v.Close())
		}
		v.copies = append(v.copies, env)
		if spec := env.Spec(); i == 0 {
			v.spec = spec
		} else if !sameShape(spec.Observation, v.spec.Observation) || !sameShape(spec.Action, v.spec.Action) {
			err := fmt.Errorf("copy %d observes %v and acts in %v, but copy 0 observes %v and acts in %v",
				i, spec.Observation, spec.Action, v.spec.Observation, v.spec.Action)
			return nil, errors.Join(err, v.Close())
		}
	}
	values := n * v.spec.Observation.Size()
	v.tallies, v.obs, v.errs = make([]tally, n), make([]float32, values), make([]error, n)
	v.last = Transitions{
		Obs: make([]float32, values), Next: make([]float32, values),
		Outcomes: make([]Outcome, n), Returns: make([]float64, n), Lengths: make([]int, n),
	}
	v.pool = newPool(n, cmp.Or(cfg.Workers, runtime.GOMAXPROCS(0)), func(i int) { v.errs[i] = v.stepCopy(i) })
	if err := v.Restart(cfg.Seed); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func sameShape(a, b Space) bool { return a.N == b.N && a.Size() == b.Size() }

// Spec describes one copy.
func (v *Vector) Spec() Spec { return v.spec }

// Len returns the number of copies.
func (v *Vector) Len() int { return len(v.copies) }

// Env returns a copy, to reach an optional interface such as [Scripted]. Do not step or reset it.
func (v *Vector) Env(index int) Env { return v.copies[index] }

// Observations returns what the next actions must answer. It is always the same slice, which the
// Vector keeps up to date and the caller must not change.
func (v *Vector) Observations() []float32 { return v.obs }

func (v *Vector) row(values []float32, index int) []float32 {
	size := len(values) / len(v.copies)
	return values[index*size : (index+1)*size : (index+1)*size]
}

var errClosed = errors.New("the vector of environments is closed")

// Step gives each copy its row of actions. If one of them is refused, no copy is stepped.
func (v *Vector) Step(actions []float32) (Transitions, error) {
	if v.pool == nil {
		return Transitions{}, errClosed
	}
	if size := v.spec.Action.Size(); len(actions) != v.Len()*size {
		return Transitions{}, fmt.Errorf("%s: %d copies take %d action values each, but there are %d in all",
			v.spec.ID, v.Len(), size, len(actions))
	}
	for i := range v.copies {
		if err := v.spec.Action.Check(v.row(actions, i)); err != nil {
			return Transitions{}, inCopy(i, fmt.Errorf("%s: bad action: %w", v.spec.ID, err))
		}
	}
	copy(v.last.Obs, v.obs)
	v.actions = actions
	v.pool.run()
	for i, err := range v.errs {
		if err != nil {
			return Transitions{}, inCopy(i, err)
		}
	}
	return v.last, nil
}

func inCopy(index int, err error) error { return fmt.Errorf("copy %d: %w", index, err) }

func (v *Vector) stepCopy(i int) error {
	next := v.row(v.last.Next, i)
	outcome, err := v.copies[i].Step(v.row(v.actions, i), next)
	if err != nil {
		return err
	}
	t := &v.tallies[i]
	t.Return += outcome.Reward
	t.Length++
	v.last.Outcomes[i], v.last.Returns[i], v.last.Lengths[i] = outcome, t.Return, int(t.Length)
	if outcome.Ended() {
		return v.startEpisode(i)
	}
	copy(v.row(v.obs, i), next)
	return nil
}

func (v *Vector) startEpisode(i int) error {
	episode := v.tallies[i].Started
	v.tallies[i] = tally{Started: episode + 1}
	return v.copies[i].Reset(EpisodeSeed(v.seed, i, episode), v.row(v.obs, i))
}

// Reset makes one copy abandon its episode and start its next.
func (v *Vector) Reset(index int) error {
	if v.pool == nil {
		return errClosed
	}
	if index < 0 || index >= v.Len() {
		return fmt.Errorf("%s: there is no copy %d among %d", v.spec.ID, index, v.Len())
	}
	if err := v.startEpisode(index); err != nil {
		return inCopy(index, err)
	}
	return nil
}

// Restart makes the vector what [NewVector] would return for the seed.
func (v *Vector) Restart(seed uint64) error {
	v.seed = seed
	clear(v.tallies)
	for i := range v.copies {
		if err := v.Reset(i); err != nil {
			return err
		}
	}
	return nil
}

// Close stops the workers and closes every copy. Closing twice is safe.
func (v *Vector) Close() error {
	if v.pool != nil {
		v.pool.close()
		v.pool = nil
	}
	var errs []error
	for _, env := range v.copies {
		errs = append(errs, env.Close())
	}
	return errors.Join(errs...)
}
