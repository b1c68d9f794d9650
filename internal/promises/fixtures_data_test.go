package promises

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/space"
)

// trainingLog returns six episodes of eight steps, of which two terminate. The continuous one of a
// single agent has Pendulum's sizes, and the discrete one CartPole's.
func trainingLog(discrete bool, agents int) *data.Dataset {
	const rows, length = 48, 8
	c := data.Columns{
		ObservationSize: 3 * agents, ActionSize: agents, Actions: wave(rows*agents, 1),
		Terminated: make([]bool, rows), Truncated: make([]bool, rows),
	}
	if discrete {
		c.ObservationSize, c.Choices = 4*agents, 2
		for i, action := range c.Actions {
			c.Actions[i] = map[bool]float32{true: 1}[action > 0]
		}
	}
	if c.Rewards = wave(rows, 2); agents > 1 {
		c.Agents, c.AgentRewards, c.Rewards = agents, wave(rows*agents, 2), nil
	}
	for episode := range rows / length {
		states := wave((length+1)*c.ObservationSize, 3+episode)
		c.Observations = append(c.Observations, states[:length*c.ObservationSize]...)
		c.NextObservations = append(c.NextObservations, states[c.ObservationSize:]...)
		last := (episode+1)*length - 1
		c.Terminated[last], c.Truncated[last] = episode%3 == 0, episode%3 != 0
	}
	return must(data.New(c))
}

// filmedLog returns one episode of two steps, with a number and an image in each observation.
func filmedLog() *data.Dataset {
	image := space.Image("top", 16, 18, 3)
	reel := make([]byte, 3*image.Size)
	for i := range reel {
		reel[i] = byte(i % 251)
	}
	return must(data.NewWithCameras(data.Columns{
		ObservationSize: 2, ObservationParts: space.Fields{{Name: "angle", Size: 1}, image}.AsFrames(), ActionSize: 1,
		Observations: []float32{0.1, 0, 0.2, 1}, NextObservations: []float32{0.2, 1, 0.3, 2}, Actions: wave(2, 1), Rewards: wave(2, 2),
		Terminated: []bool{false, true}, Truncated: []bool{false, false},
	}, []data.Camera{{Picture: image.Picture(), Reels: [][]byte{reel}}}))
}

func logPath(discrete bool, agents int) string {
	return "datasets/" + actionKind(discrete) + map[bool]string{true: "-team"}[agents > 1] + ".hdf5"
}

func actionKind(discrete bool) string {
	if discrete {
		return "discrete"
	}
	return "continuous"
}

func storeDatasets(t *testing.T) {
	for _, discrete := range []bool{false, true} {
		for _, agents := range []int{1, 2} {
			require.NoError(t, trainingLog(discrete, agents).WriteD4RL(logPath(discrete, agents)))
		}
	}
	require.NoError(t, trainingLog(true, 1).Best(0.3).WriteMinari("datasets/discrete-v0"))

	named := trainingLog(false, 1)
	named.ObservationParts, named.ActionParts = space.Fields{{Name: "arm/angle", Size: 2}, {Name: "température", Size: 1}}, space.Fields{{Name: "valve", Size: 1}}
	named.Variant, named.ActionLow, named.ActionHigh = "env.dynamics=old", []float32{-2}, []float32{3}
	require.NoError(t, named.WriteD4RL("datasets/named.hdf5"))
	require.NoError(t, named.Best(0.3).WriteMinari("datasets/named-v0"))

	table := filepath.Join(t.TempDir(), "room.csv")
	require.NoError(t, os.WriteFile(table, []byte("obs,action,reward,done\n0.1,18,1,0\n0.2,25,0,0\n0.4,20,2,1\n0.3,25,1,0\n0.5,18,3,1\n"), 0o666))
	require.NoError(t, must(data.Load([]string{table}, data.Options{})).WriteD4RL("datasets/set-points.hdf5"))

	require.NoError(t, filmedLog().WriteD4RL("datasets/camera.hdf5"))
	require.NoError(t, filmedLog().WriteMinari("datasets/camera-v0"))

	bare := trainingLog(false, 1).Columns
	bare.Rewards, bare.NextObservations = nil, nil
	require.NoError(t, must(data.New(bare)).WriteD4RL("datasets/demonstrations.hdf5"))
}

func openDataset(t *testing.T, path string) values {
	d, err := data.Load([]string{path}, data.Options{})
	require.NoError(t, err)
	require.NoError(t, d.Check(nil).Err())
	var frames []any
	for _, camera := range d.Cameras {
		for number := range camera.Len() {
			frames = append(frames, camera.Frame(number))
		}
	}
	return values{
		"frames": digest(frames...), "stands_for": d.Layout(),
		"layout": d.Sources[0].Layout, "rows": d.Len(), "episodes": len(d.Episodes), "agents": d.NumAgents(), "choices": d.Choices,
		"observations": digest(d.Observations), "actions": digest(d.Actions), "rewards": digest(d.Rewards, d.AgentRewards),
		"successors": digest(d.NextObservations), "endings": digest(d.Terminated, d.Truncated),
		"parts": []space.Fields{d.ObservationParts, d.ActionParts}, "bounds": [][]float32{d.ActionLow, d.ActionHigh}, "variant": d.Variant,
		"hash": d.Sources[0].Hash, // A run knows its data by this.
	}
}
