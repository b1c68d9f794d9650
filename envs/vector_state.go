package envs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// A vector's state is this header, the tallies, the observations, the critic's states, both kinds of masks,
// who is active, the episodes' info, the length of each copy's own state, and then those states,
// all little-endian. The version also covers the state of a stack of frames.
type vectorHeader struct {
	Version, Copies, ObservationSize uint32
	Seed                             uint64
}

const vectorVersion = 2

func (v *Vector) header() vectorHeader {
	return vectorHeader{vectorVersion, uint32(v.Len()), uint32(v.spec.ObservationSize()), v.seed}
}

// SaveState returns all that affects later steps, the seed and the observations included.
func (v *Vector) SaveState() ([]byte, error) {
	states, lengths := make([][]byte, v.Len()), make([]uint64, v.Len())
	for i, env := range v.copies {
		if v.spec.Unsaved {
			break
		}
		state, err := env.SaveState()
		if err != nil {
			return nil, inCopy(i, err)
		}
		states[i], lengths[i] = state, uint64(len(state))
	}
	var out bytes.Buffer
	masks := slices.Concat(v.masks, v.scoreMasks)
	for _, part := range []any{v.header(), v.tallies, v.obs, v.states, masks, v.active, v.episodeInfo, lengths, slices.Concat(states...)} {
		if err := binary.Write(&out, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// RestoreState continues, bit for bit, from the state of a vector with as many copies of the same
// environment. If a copy refuses its part, others may have taken theirs: restore again, or Restart.
//
// Where [Spec.Unsaved] is set, each copy starts its next episode instead. The caller should then say
// so, and forget what it kept of the old episodes, such as a recurrent state.
func (v *Vector) RestoreState(state []byte) error {
	damaged := errors.New("the saved state of the environments is damaged")
	in := bytes.NewBuffer(state)
	read := func(into any) bool { return binary.Read(in, binary.LittleEndian, into) == nil }

	var saved vectorHeader
	switch ours := v.header(); {
	case !read(&saved):
		return damaged
	case saved.Version != ours.Version:
		return fmt.Errorf("the saved state of the environments has version %d, and this Forage reads version %d; use the Forage that saved it",
			saved.Version, ours.Version)
	case saved.Copies != ours.Copies || saved.ObservationSize != ours.ObservationSize:
		return fmt.Errorf("the saved state has %d environments that observe %d values, but there are %d that observe %d",
			saved.Copies, saved.ObservationSize, ours.Copies, ours.ObservationSize)
	}
	tallies, obs, lengths := make([]tally, v.Len()), make([]float32, len(v.obs)), make([]uint64, v.Len())
	masks := slices.Concat(v.masks, v.scoreMasks)
	criticStates, active, info := slices.Clone(v.states), slices.Clone(v.active), slices.Clone(v.episodeInfo)
	if !read(tallies) || !read(obs) || !read(criticStates) || !read(masks) || !read(active) || !read(info) || !read(lengths) {
		return damaged
	}
	states := make([][]byte, v.Len())
	for i, length := range lengths {
		if length > uint64(in.Len()) {
			return damaged
		}
		states[i] = in.Next(int(length))
	}
	if in.Len() > 0 {
		return damaged
	}

	if v.spec.Unsaved {
		v.seed, v.tallies = saved.Seed, tallies
		return v.resetAll()
	}
	for i, env := range v.copies {
		if err := env.RestoreState(states[i]); err != nil {
			return inCopy(i, err)
		}
	}
	v.seed, v.tallies = saved.Seed, tallies
	copy(v.obs, obs)
	copy(v.states, criticStates)
	copy(v.masks, masks)
	copy(v.scoreMasks, masks[len(v.masks):])
	copy(v.active, active)
	copy(v.episodeInfo, info)
	return nil
}
