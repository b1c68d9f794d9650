package kitchen

import (
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

func cramped(t *testing.T, old bool) *Game {
	t.Helper()
	l, err := LoadLayout("cramped_room")
	require.NoError(t, err)
	return NewGame(l, old)
}

// Cells of cramped_room.
const thePot, lowerCounter = 2, 17

// play has cook 0 follow a script, and returns its rewards by the number of the step, from 1.
func play(g *Game, script string) (sparse, shaped map[int]int) {
	sparse, shaped = map[int]int{}, map[int]int{}
	for i, letter := range script {
		r := g.Step([2]int{strings.IndexRune("NSEW.I", letter), Stay})
		for into, reward := range map[*map[int]int]int{&sparse: r.Sparse[0], &shaped: r.Shaped[0]} {
			if reward != 0 {
				(*into)[i+1] = reward
			}
		}
	}
	return sparse, shaped
}

func TestOneSoupUnderBothDynamics(t *testing.T) {
	for old, plated := range map[bool]int{false: 37, true: 36} {
		sparse, shaped := play(cramped(t, old), "NWIENIWIENIWIENII"+"WSSINEN"+strings.Repeat("I", 13)+"SESI")
		assert.Equal(t, map[int]int{41: 20}, sparse)
		assert.Equal(t, map[int]int{6: 3, 11: 3, 16: 3, 21: 3, plated: 5}, shaped)
	}
}

func TestAOneOnionSoupFarmsShapedRewards(t *testing.T) {
	g := cramped(t, false)
	sparse, shaped := play(g, "NWIENII"+"WSSINEN"+strings.Repeat("I", 13)+"SESI")
	assert.Empty(t, sparse)
	assert.Equal(t, map[int]int{6: 3, 11: 3, 27: 5}, shaped)
	assert.Zero(t, g.cooks[0].held)
}

func TestCollisions(t *testing.T) {
	for name, c := range map[string]struct{ from, actions, to [2]int }{
		"the same cell": {[2]int{6, 8}, [2]int{East, West}, [2]int{6, 8}},
		"a swap":        {[2]int{6, 7}, [2]int{East, West}, [2]int{6, 7}},
		"following":     {[2]int{6, 7}, [2]int{East, East}, [2]int{7, 8}},
	} {
		g := cramped(t, false)
		g.cooks = [2]cook{{pose: 4 * c.from[0]}, {pose: 4 * c.from[1]}}
		g.Step(c.actions)
		assert.Equal(t, [2]cook{{pose: 4*c.to[0] + c.actions[0]}, {pose: 4*c.to[1] + c.actions[1]}}, g.cooks, name)
	}
}

func TestCookZeroInteractsFirst(t *testing.T) {
	both := func(between string, held [2]item, there object, cooking bool) (*Game, Rewards) {
		l, err := ParseLayout("XPXXX\nO1" + between + "2S\nXDXXX")
		require.NoError(t, err)
		g := NewGame(l, false)
		g.cooks = [2]cook{{4*6 + East, object{kind: held[0]}}, {4*8 + West, object{kind: held[1]}}}
		if g.objects[7] = there; cooking {
			g.objects[1] = object{kind: soup, onions: 3, started: true}
		}
		return g, g.Step([2]int{Interact, Interact})
	}
	g, _ := both("X", [2]item{onion, nothing}, object{}, false)
	assert.Equal(t, []item{nothing, nothing, onion}, []item{g.cooks[0].held.kind, g.objects[7].kind, g.cooks[1].held.kind})
	g, _ = both("X", [2]item{nothing, onion}, object{}, false)
	assert.Equal(t, []item{nothing, onion, nothing}, []item{g.cooks[0].held.kind, g.objects[7].kind, g.cooks[1].held.kind})
	g, r := both("P", [2]item{onion, onion}, object{kind: soup, onions: 2}, false)
	assert.Equal(t, [2]int{3, 0}, r.Shaped)
	assert.Equal(t, onion, g.cooks[1].held.kind)
	_, r = both("D", [2]item{}, object{}, true)
	assert.Equal(t, [2]int{3, 0}, r.Shaped)
}

func TestOnlyAUsefulDishPays(t *testing.T) {
	for _, c := range []struct {
		inPot, onCounter object
		pays             int
	}{
		{object{kind: soup, onions: 1}, object{}, 3},
		{object{kind: soup, onions: 1}, object{kind: dish}, 0},
		{object{kind: soup, onions: 3}, object{}, 0},
	} {
		g := cramped(t, false)
		g.objects[thePot], g.objects[lowerCounter], g.cooks[0].pose = c.inPot, c.onCounter, 4*11+South
		assert.Equal(t, c.pays, g.Step([2]int{Interact, Stay}).Shaped[0])
	}
}

func TestObservationsOfCrampedRoom(t *testing.T) {
	g, f := cramped(t, false), make([]float32, 2*FeatureSize)
	g.Features(f)
	assert.Equal(t, []float32{-1, -1, 2, 1, 1, -2, 2, -1, 1, 2}, slices.Concat(f[8:10], f[18:20], f[30:32], f[92:96]))
	assert.Equal(t, make([]float32, 10), f[32:42])
	g.objects[lowerCounter].kind = onion
	again := make([]float32, len(f))
	g.Features(again)
	assert.Equal(t, f, again)

	sums := func(urgent bool) (sums [channels]float32) {
		obs := make([]float32, 2*20*channels)
		g.Lossless(obs, urgent)
		for i, x := range obs[:len(obs)/2] {
			sums[i%channels] += x
		}
		return sums
	}
	before := sums(false)
	assert.Equal(t, []float32{1, 9, 2, 0, 1, 1}, before[10:16])
	assert.Equal(t, []float32{1, 0, 0}, before[23:])
	assert.EqualValues(t, 20, sums(true)[25])
}

func TestNewDynamicsMatchThePackage(t *testing.T) {
	const steps = 600
	dir, layouts, ours := t.TempDir(), string(testenv.Python(t, "testdata/play.py")), map[string][]float32{}
	for _, name := range append(Layouts(), "counter_circuit", "bonus_order_test") {
		fromFile, err := LoadLayout(filepath.Join(layouts, name+".layout"))
		require.NoError(t, err)
		if classics[name] != "" {
			builtIn, err := LoadLayout(name)
			require.NoError(t, err)
			require.Equal(t, fromFile, builtIn, name)
		}
		g, features := NewGame(fromFile, false), make([]float32, 2*FeatureSize)

		var actions [][2]int
		rng, lossless, served := rand.New(rand.NewPCG(1, 2)), make([]float32, 2*len(fromFile.terrain)*channels), 0
		for step := range steps {
			pair := g.Script(step > 2*steps/3, [2]uint64{rng.Uint64(), rng.Uint64()})
			for i := range pair {
				if rng.Float64() < 0.25 {
					pair[i] = rng.IntN(Actions)
				}
			}
			r := g.Step(pair)
			actions, served = append(actions, pair), served+r.Sparse[0]+r.Sparse[1]
			g.Features(features)
			g.Lossless(lossless, steps-step <= 40)
			ours[name] = slices.Concat(ours[name], features, lossless, []float32{float32(r.Sparse[0]), float32(r.Sparse[1]), float32(r.Shaped[0]), float32(r.Shaped[1])})
		}
		assert.Positive(t, served, name)
		text, err := json.Marshal(actions)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".json"), text, 0o666))
	}
	testenv.Python(t, "testdata/play.py", dir)
	for name, got := range ours {
		raw, err := os.ReadFile(filepath.Join(dir, name+".bin"))
		require.NoError(t, err)
		require.Len(t, raw, 4*len(got), name)
		want := make([]float32, len(got))
		_, err = binary.Decode(raw, binary.LittleEndian, want)
		require.NoError(t, err)
		for i, width := 0, len(got)/steps; i < len(got); i++ {
			if want[i] != got[i] {
				t.Errorf("%s, step %d, value %d: %v, but the package has %v", name, i/width, i%width, got[i], want[i])
				break
			}
		}
	}
}

func TestLayoutsAsPeopleSaveThem(t *testing.T) {
	want, err := LoadLayout("cramped_room")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "room")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff\r\n  XXPXX \r\n  O  2O\r\n\tX1..X\r\nXDXSX\r\n\r\n"), 0o600))
	got, err := LoadLayout(path)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, "cramped_room", got.Name())

	const grid = "{\n'grid': '''XXPXX\nO..2O\nX1..X\nXDXSX''',\n"
	for text, message := range map[string]string{
		"XXPXX\nO..2O\nX1.X\nXDXSX":       "line 3 has 4 cells, but line 1 has 5",
		"XXPXX\nO...O\nX1..X\nXDXSX":      "no 2, where that player starts",
		"XXPXX\nO.12O\nX1..X\nXDXSX":      "line 3, cell 2: player 1 is there twice",
		"XXPXX\nO..2O\nX1...\nXDXSX":      "line 3, cell 5: the edge",
		"XXPXX\nO.é2O\nX1..X\nXDXSX":      "line 2, cell 3: 'é'",
		"XXXXX\nO..2O\nX1..X\nXDXSX":      "no P",
		"":                                "no 1",
		"{\n\n'grid': '''XXPXX\nO..2'''}": "line 4 has 4 cells, but line 3 has 5",
		grid + "'cook_tme': 5}":           "line 6: field cook_tme is not known",
		grid + "'order_bonus': 1.5}":      `line 6: "1.5" is not a whole number`,
		grid + "'rew_shaping_params': {'PLACEMENT_IN_POT_REW': 0.5}}": `"0.5" is not a whole number`,
		grid + "'rew_shaping_params': {'PLACEMENT_IN_POT_REW': 1}}":   "lacks DISH_PICKUP_REWARD",
		grid + "'recipe_values': [1]}":                                "a number for each",
		grid + "'start_all_orders': [{'ingredients': ['leek']}]}":     "leek",
	} {
		_, err := ParseLayout(text)
		assert.ErrorContains(t, err, message, text)
	}
}

func FuzzLayoutsAndStates(f *testing.F) {
	f.Add("{'grid': '''XXPXX\nO..2O\nX1..X\nXDXSX''', 'onion_time': 2}",
		`{"players": [{"position": [1, 1], "orientation": [1, 0]}, {"position": [2, 1], "orientation": [0, -1], "held_object": {"name": "dish"}}],
		"objects": [{"name": "soup", "position": [2, 0], "_ingredients": [{"name": "onion"}], "cooking_tick": 30}]}`)
	f.Fuzz(func(_ *testing.T, layout, state string) {
		if l, err := ParseLayout(layout); err == nil {
			if g := NewGame(l, false); g.SetState([]byte(state)) == nil {
				g.Step([2]int{Interact, Interact})
				g.Features(make([]float32, 2*FeatureSize))
			}
		}
	})
}
