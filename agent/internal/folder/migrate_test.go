package folder

import (
	"encoding/binary"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// migrated returns the checkpoint, with observations of one number, that holds these values in Go's memory.
func migrated(t *testing.T, host map[string]any, more ...tensorfile.Tensor) *Checkpoint {
	c := &Checkpoint{State: json.RawMessage(`{"observation_size": 1}`), Tensors: more}
	for name, value := range host {
		data, err := binary.Append(nil, binary.LittleEndian, value)
		require.NoError(t, err)
		c.put(name, data)
	}
	require.NoError(t, c.migrate())
	return c
}

// expect checks that a checkpoint holds these values, and no others but so many.
func expect(t *testing.T, c *Checkpoint, prefix string, want map[string]any, others int) {
	for name, value := range want {
		data, err := binary.Append([]byte{}, binary.LittleEndian, value)
		require.NoError(t, err)
		require.True(t, c.has(prefix+name), name)
		assert.Equal(t, data, append([]byte{}, c.take(prefix+name).Data...), name)
	}
	assert.Len(t, c.Tensors, others)
}

func TestEachTransitionOfARingStandsAlone(t *testing.T) {
	const prefix = "rank1.host.replay.player0/"
	c := migrated(t, map[string]any{prefix + "terminated": []float32{0, 1}, "host.rollout.terminated": []bool{true}})
	expect(t, c, prefix, map[string]any{"terminated": []float32{0, 1}, "previous": []int32{0, 0}, "latest": []int64{}}, 1)
}

func TestHERsEpisodesAreUnrolledFromTheOldest(t *testing.T) {
	host := map[string]any{"host.replay.obs": []float32{9}, "host.replay.next_mask": []float32{9}}
	for _, ring := range []string{"host.replay.imagined.", "host.replay.pool."} {
		host[ring+"obs"], host[ring+"actions"], host[ring+"lengths"], host[ring+"priorities"] = []float32{}, []float32{}, []int32{}, []float32{}
		host[ring+"added"] = int64(0)
	}
	// The third episode, of one step, has taken the first one's place.
	const played = "host.replay.real."
	host[played+"obs"], host[played+"actions"] = []float32{30, 31, 12, 20, 21, 22}, []float32{3, -3, 1, -1, 2, -2, 2.5, -2.5}
	host[played+"lengths"], host[played+"priorities"], host[played+"added"] = []int32{1, 2}, []float32{0.3, 0.2}, int64(3)
	expect(t, migrated(t, host), "host.", map[string]any{
		"replay.obs": []float32{20, 21, 30}, "replay.next_obs": []float32{21, 22, 31}, "replay.action": []float32{2, -2, 2.5, -2.5, 3, -3},
		"replay.reward": make([]float32, 3), "replay.terminated": make([]float32, 3), "replay.previous": []int32{0, 1, 0},
		"replay.latest": []int64{}, "replay.added": int64(3), "energies": []float32{0.2, 0.3},
	}, 2*8)
}

func TestSkillsMoveToTheObservationThatTheyAnswered(t *testing.T) {
	type mark struct {
		Copy                    int32
		Reward                  float32
		Start, Done, Terminated bool
	}
	const from = "host.replay.episodes."
	c := migrated(t, map[string]any{
		from + "marks": []mark{{Start: true}, {Reward: 1}, {Reward: 2, Done: true, Terminated: true}, {Start: true}, {Reward: 3, Done: true}},
		from + "obs":   []float32{10, 11, 12, 20, 21}, from + "skills": []float32{0, 0.1, 0.2, 0, 0.3}, from + "actions": []float32{},
		"host.replay.lengths": []int64{2, 1},
	})
	expect(t, c, "host.replay.", map[string]any{
		"obs": []float32{10, 11, 20}, "next_obs": []float32{11, 12, 21}, "action": []float32{0.1, 0.2, 0.3}, "reward": []float32{1, 2, 3},
		"terminated": []float32{0, 1, 0}, "previous": []int32{0, 1, 0}, "latest": []int64{}, "added": int64(3),
	}, 0)
}

func TestImaginedRowsAreSplitIntoColumns(t *testing.T) {
	c := migrated(t, nil, tensorfile.FromFloat32("state.imagined.table", []float32{1, 2, 3, 4, 5, 0, 6, 7, 8, 9, 10, 1}, 2, 6))
	expect(t, c, "state.imagined.", map[string]any{
		"obs": []float32{1, 6}, "action": []float32{2, 3, 7, 8}, "next_obs": []float32{4, 9}, "reward": []float32{5, 10}, "terminated": []float32{0, 1},
	}, 0)
}
