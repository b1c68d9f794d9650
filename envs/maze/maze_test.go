package maze

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
)

func start(t *testing.T, o Options, seed uint64) (*ball, []float32) {
	env, err := o.New()
	require.NoError(t, err)
	obs := make([]float32, 4)
	require.NoError(t, env.Reset(seed, obs))
	return env.(*ball), obs
}

func TestAPushFromRestIsMuJoCos(t *testing.T) {
	b, obs := start(t, Medium(), 0)
	before := b.point(position)
	_, err := b.Step([]float32{1, 0}, obs)
	require.NoError(t, err)
	assert.InDelta(t, 0.238164, obs[2], 1e-6)
	assert.InDelta(t, 0.00238164, real(b.point(position)-before), 1e-8)
}

func TestTheControllerSolvesBothMazes(t *testing.T) {
	for route, o := range map[int]Options{10: Medium(), 34: Large()} {
		for seed := range uint64(20) {
			b, obs := start(t, o, seed)
			assert.Equal(t, route, b.toGoal.moves[b.start])
			action, last := make([]float32, 2), envs.Outcome{}
			for err := error(nil); !last.Ended(); require.NoError(t, err) {
				b.ScriptedAction(action)
				last, err = b.Step(action, obs)
			}
			assert.Equal(t, envs.Outcome{Reward: 100, Terminated: true, Success: true, HasSuccess: true}, last)
		}
	}
}

func TestPlayReachesEveryCellForNoReward(t *testing.T) {
	b, obs := start(t, Medium(), 0)
	b.StartRoaming()
	visited, action := map[int]bool{}, make([]float32, 2)
	for seed := range uint64(100) {
		require.NoError(t, b.Reset(seed, obs))
		for step := range 400 {
			b.ScriptedAction(action)
			outcome, err := b.Step(action, obs)
			require.NoError(t, err)
			require.Equal(t, envs.Outcome{Truncated: step == 399}, outcome)
			visited[b.cellAt(b.point(position))] = true
		}
	}
	assert.Len(t, visited, 26)
}

func TestTheBallNeverEntersAWall(t *testing.T) {
	o, rng := Large(), rand.New(rand.NewPCG(1, 1))
	o.GoalRadius = 1e-9
	for seed := range uint64(30) {
		b, obs := start(t, o, seed)
		action := make([]float32, 2)
		for step := range 1999 {
			if step%60 == 0 {
				b.Spec().Action.Sample(rng, action)
			}
			_, err := b.Step(action, obs)
			require.NoError(t, err)
			for turn := range 8 {
				sin, cos := math.Sincos(float64(turn) * math.Pi / 4)
				require.False(t, b.wall[b.cellAt(b.point(position)+complex(cos, sin)*0.099)], obs)
			}
		}
	}
}

func TestAMazeFromAFile(t *testing.T) {
	load := func(text string) (*layout, error) {
		path := filepath.Join(t.TempDir(), "maze.txt")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		return read(path)
	}
	clean, err := load("#####\n#S#G#\n#...#\n#####")
	require.NoError(t, err)
	saved, err := load("\ufeff\r\nS#G \r\n...\r\n\r\n")
	require.NoError(t, err)
	assert.Equal(t, clean, saved)
	for text, want := range map[string]string{
		"S.G\n..": "maze.txt: line 2 has 2 cells", "S.G\n.é.": "line 2, column 2", "S..": "has 1 and 0", "": "has 0 and 0", "S#G": "no route",
		" S#.\n#.G.": "line 1 has a space",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, want)
	}
}
