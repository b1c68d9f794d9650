package envs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// StackFrames makes each agent observe its latest observations, oldest first. An episode starts with
// its first observation in every place, as in Gymnasium. The result owns env, and closes it on an
// error. With one frame it is env itself.
func StackFrames(env Env, frames int) (Env, error) {
	if frames == 1 {
		return env, nil
	}
	inner := env.Spec()
	spec, err := inner.Stacked(frames)
	if err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return &stack{
		Env: env, spec: spec, frames: frames,
		newest: make([]float32, inner.ObservationSize()), stacked: make([]float32, spec.ObservationSize()),
	}, nil
}

// Stacked describes the environment as [StackFrames] shows it.
func (s Spec) Stacked(frames int) (Spec, error) {
	switch {
	case frames == 1:
		return s, nil
	case frames < 1:
		return s, fmt.Errorf("%s: a stack needs at least 1 frame, not %d", s.ID, frames)
	case s.Observation.IsDiscrete():
		return s, fmt.Errorf("%s: only a box of numbers can be stacked, not %v", s.ID, s.Observation)
	}
	spec := s
	spec.Frames = frames * max(1, s.Frames)
	spec.Goals = nil // a stack holds the goal several times
	spec.Observation = Box(slices.Repeat(s.Observation.Low, frames), slices.Repeat(s.Observation.High, frames))
	if s.Ending != nil {
		spec.Ending = &Ending{Limits: slices.Clone(s.Ending.Limits), Goal: s.Ending.Goal}
		for i := range spec.Ending.Limits {
			spec.Ending.Limits[i].Index += (frames - 1) * s.Observation.Size()
		}
	}
	spec.ObservationParts = s.ObservationParts.Stacked(frames)
	return spec, nil
}

type stack struct {
	Env
	spec            Spec
	frames          int
	newest, stacked []float32
}

func (s *stack) Spec() Spec  { return s.spec }
func (s *stack) Unwrap() Env { return s.Env }

func (s *stack) Reset(seed uint64, obs []float32) error {
	if err := s.checkRoom(obs); err != nil {
		return err
	}
	if err := s.Env.Reset(seed, s.newest); err != nil {
		return err
	}
	for range s.frames {
		s.push(obs)
	}
	return nil
}

func (s *stack) Step(action, obs []float32) (Outcome, error) {
	if err := s.checkRoom(obs); err != nil {
		return Outcome{}, err
	}
	outcome, err := s.Env.Step(action, s.newest)
	if err == nil {
		s.push(obs)
	}
	return outcome, err
}

func (s *stack) checkRoom(obs []float32) error {
	if len(obs) != len(s.stacked) {
		return fmt.Errorf("%s: %d stacked observations have %d values, but the slice for them has %d", s.spec.ID, s.frames, len(s.stacked), len(obs))
	}
	return nil
}

func (s *stack) push(obs []float32) {
	size := s.spec.Observation.Size() / s.frames
	for agent := range s.spec.NumAgents() {
		history := row(s.stacked, s.frames*size, agent)
		kept := copy(history, history[size:])
		copy(history[kept:], row(s.newest, size, agent))
	}
	copy(obs, s.stacked)
}

// A stack's state is the number of its values as a uint32, the values, and the inner state.
func (s *stack) SaveState() ([]byte, error) {
	inner, err := s.Env.SaveState()
	if err != nil {
		return nil, err
	}
	state, err := binary.Append(binary.LittleEndian.AppendUint32(nil, uint32(len(s.stacked))), binary.LittleEndian, s.stacked)
	return append(state, inner...), err
}

func (s *stack) RestoreState(state []byte) error {
	end := 4 + 4*len(s.stacked)
	if len(state) < end || int(binary.LittleEndian.Uint32(state)) != len(s.stacked) {
		return fmt.Errorf("%s: the saved state is damaged, or not from a stack of %d frames", s.spec.ID, s.frames)
	}
	if err := s.Env.RestoreState(state[end:]); err != nil {
		return err
	}
	_, err := binary.Decode(state[4:end], binary.LittleEndian, s.stacked)
	return err
}
