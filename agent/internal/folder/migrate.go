package folder

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// Version 1 had a kind of replay buffer for each family of learners. Version 2 has the columns of package replay for all.

const number = 4 // bytes

// migrate brings the tensors of a checkpoint of version 1 up to date.
func (c *Checkpoint) migrate() error {
	var state struct {
		ObsSize int `json:"observation_size"`
	}
	if err := json.Unmarshal(c.State, &state); err != nil {
		return err
	}
	o := number * state.ObsSize
	switch {
	case c.has("host.replay.real.added"):
		// MapGo kept its real steps twice.
		c.Tensors = slices.DeleteFunc(c.Tensors, func(t tensorfile.Tensor) bool {
			return strings.HasPrefix(t.Name, "host.replay.") && strings.Count(t.Name, ".") == 2
		})
		c.put("host.energies", c.migrateEpisodes("host.replay.real.", "host.replay.", o))
		c.migrateEpisodes("host.replay.imagined.", "host.replay.imagined.", o)
		c.migrateEpisodes("host.replay.pool.", "host.replay.pool.", o)
	case c.has("host.replay.episodes.marks"):
		c.migrateSkills(o)
	default:
		// No row knows the one before it, so each stands as an episode. A ring may be a player's, or a rank's.
		for _, t := range c.Tensors {
			if prefix, found := strings.CutSuffix(t.Name, "terminated"); found && strings.Contains(prefix, "host.replay.") {
				c.put(prefix+"previous", make([]byte, len(t.Data)))
				c.put(prefix+"latest", nil)
			}
		}
	}
	if c.has("state.imagined.table") {
		c.migrateImagined(state.ObsSize)
	}
	return nil
}

func (c *Checkpoint) find(name string) int {
	return slices.IndexFunc(c.Tensors, func(t tensorfile.Tensor) bool { return t.Name == name })
}

func (c *Checkpoint) has(name string) bool { return c.find(name) >= 0 }

func (c *Checkpoint) take(name string) (t tensorfile.Tensor) {
	if at := c.find(name); at >= 0 {
		t = c.Tensors[at]
		c.Tensors = slices.Delete(c.Tensors, at, at+1)
	}
	return t
}

func (c *Checkpoint) put(name string, data []byte) {
	c.Tensors = append(c.Tensors, tensorfile.Tensor{Name: name, DType: tensorfile.Uint8, Shape: []int{len(data)}, Data: data})
}

// ring collects the bytes of a replay.Ring with one stream.
type ring struct{ obs, action, reward, next, terminated, previous []byte }

// add takes an episode's T actions and the T + 1 observations around them.
func (r *ring) add(obs, actions []byte, obsSize int) {
	r.obs, r.next, r.action = append(r.obs, obs[:len(obs)-obsSize]...), append(r.next, obs[obsSize:]...), append(r.action, actions...)
	for t := range len(obs)/obsSize - 1 {
		r.previous = binary.LittleEndian.AppendUint32(r.previous, uint32(min(t, 1)))
	}
}

func (c *Checkpoint) putRing(prefix string, r ring) {
	c.put(prefix+"added", binary.LittleEndian.AppendUint64(nil, uint64(len(r.previous)/number)))
	for name, data := range map[string][]byte{
		"obs": r.obs, "action": r.action, "reward": r.reward, "next_obs": r.next, "terminated": r.terminated, "previous": r.previous, "latest": nil,
	} {
		c.put(prefix+name, data)
	}
}

// migrateEpisodes converts one of HER's rings of episodes, each with room for the longest. It returns their energies.
func (c *Checkpoint) migrateEpisodes(from, to string, o int) (energies []byte) {
	obs, actions, lengths := c.take(from+"obs").Data, c.take(from+"actions").Data, c.take(from+"lengths").Data
	priorities, added := c.take(from+"priorities").Data, int(binary.LittleEndian.Uint64(c.take(from+"added").Data))
	var r ring
	for k, count := 0, len(lengths)/number; k < count; k++ {
		i, horizon := (added+k)%count, len(obs)/count/o-1
		steps, a := int(binary.LittleEndian.Uint32(lengths[number*i:])), len(actions)/count/horizon
		r.add(obs[i*(horizon+1)*o:][:(steps+1)*o], actions[i*horizon*a:][:steps*a], o)
		energies = append(energies, priorities[number*i:][:number]...)
	}
	r.reward, r.terminated = make([]byte, len(r.previous)), make([]byte, len(r.previous))
	c.putRing(to, r)
	return energies
}

// migrateSkills converts SkiMo's episodes. Each had a row for its start, and then one for each skill, with a hierarchy.Mark.
func (c *Checkpoint) migrateSkills(o int) {
	const from, markSize, rewardAt, terminatedAt = "host.replay.episodes.", 11, 4, 10
	marks, obs, skills := c.take(from+"marks").Data, c.take(from+"obs").Data, c.take(from+"skills").Data
	c.take(from + "actions")
	var r ring
	first := 0
	for length := range slices.Chunk(c.take("host.replay.lengths").Data, 8) {
		end, z := first+1+int(binary.LittleEndian.Uint64(length)), len(skills)/(len(marks)/markSize)
		r.add(obs[first*o:end*o], skills[(first+1)*z:end*z], o)
		for mark := range slices.Chunk(marks[(first+1)*markSize:end*markSize], markSize) {
			r.reward = append(r.reward, mark[rewardAt:][:number]...)
			r.terminated = binary.LittleEndian.AppendUint32(r.terminated, math.Float32bits(float32(mark[terminatedAt])))
		}
		first = end
	}
	c.putRing("host.replay.", r)
}

// migrateImagined splits a model's table of whole transitions into its columns.
func (c *Checkpoint) migrateImagined(o int) {
	table := c.take("state.imagined.table")
	rows, width, start := table.Shape[0], table.Shape[1], 0
	shapes := [][]int{{rows, o}, {rows, width - 2*o - 2}, {rows, o}, {rows}, {rows}}
	for i, name := range []string{"obs", "action", "next_obs", "reward", "terminated"} {
		column := tensorfile.Tensor{Name: "state.imagined." + name, DType: table.DType, Shape: shapes[i]}
		size := number * column.Len() / rows
		for row := range slices.Chunk(table.Data, number*width) {
			column.Data = append(column.Data, row[start:][:size]...)
		}
		c.Tensors, start = append(c.Tensors, column), start+size
	}
}
