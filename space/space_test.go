package space

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fields reads "a b:2" as a field of one number and one of two.
func fields(text string) (fs Fields) {
	for word := range strings.FieldsSeq(text) {
		name, size, _ := strings.Cut(word, ":")
		f := Field{Name: name, Size: 1}
		_, _ = fmt.Sscan(size, &f.Size)
		fs = append(fs, f)
	}
	return fs
}

func index(c Choice) Fields { return Fields{{Size: 1, Encoding: Index, Choices: []Choice{c}}} }

func convert(from, to Fields, row ...float32) ([]float32, error) {
	c, err := Match(Side{"from", from}, Side{"to", to})
	if err != nil {
		return nil, err
	}
	converted := make([]float32, to.Size())
	return converted, c.Apply(converted, row)
}

func TestFieldsMeetByName(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     []float32
	}{
		{"a b:2", "b:2 a", []float32{2, 3, 1}},
		{"a b c", "c a", []float32{3, 1}},
		{"arm.1 arm.0:2", "arm/_index_0:2 arm/_index_1", []float32{2, 3, 1}},
		{"target noise", "obs_Noise obs_target", []float32{2, 1}},
		{"arm:2 load", "load arm[1] arm[0]", []float32{3, 2, 1}},
		{"arm_2 load arm_1", "arm:2 load", []float32{3, 1, 2}},
		{"obs_1 obs_0 obs_2", "obs_0 obs_1 obs_2", []float32{2, 1, 3}},
		{"T t", "t T", []float32{2, 1}},
		// Only the order is known.
		{"b a:2", "obs_0 obs_1 obs_2", []float32{1, 2, 3}},
		{":3", "b a:2", []float32{1, 2, 3}},
		{"observation desired_goal:2", "obs_0 obs_1 obs_2", []float32{1, 2, 3}},
	} {
		got, err := convert(fields(c.from), fields(c.to), []float32{1, 2, 3}[:fields(c.from).Size()]...)
		require.NoError(t, err, "%s to %s", c.from, c.to)
		assert.Equal(t, c.want, got, "%s to %s", c.from, c.to)
	}
}

func TestWhatDoesNotLineUpIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"a b", "a c", `to has "c", but from has only "a", "b"`},
		{"angle speed", "position velocity", `to has "position"`},
		{"obs_0 obs_2", "obs_0 obs_1", `to has "obs_1"`},
		{"a:2 b", "a b:2", `to has 1 numbers in "a", but from has 2`},
		{":3", "a b", "to has 2 numbers, but from has 3"},
		{"T t", "obs_t x", `to has "obs_t"`},
	} {
		_, err := convert(fields(c[0]), fields(c[1]))
		assert.ErrorContains(t, err, c[2])
	}
	_, err := convert(Fields{{Size: 6, Shape: []int{2, 3}}}, Fields{{Size: 6, Shape: []int{3, 2}}})
	assert.ErrorContains(t, err, "transpose")
	_, err = MatchAll(Side{"from", fields("a b")}, Side{"to", fields("a")})
	assert.ErrorContains(t, err, `from has "b", but to has only "a"`)
}

func TestChoicesMeetByWhatTheyStandFor(t *testing.T) {
	for _, c := range []struct {
		from, to    Choice
		given, want float32
	}{
		{Choice{N: 2, Values: []int{1, 3}}, Choice{N: 3, Start: 1}, 1, 2},
		{Choice{N: 3, Start: 1}, Choice{N: 4}, 0, 1},
		{Choice{N: 2}, Choice{N: 3, Start: -1}, 1, 2},
		// Bare indices, as a file or a policy that declares nothing has them.
		{Choice{N: 3}, Choice{N: 3, Start: -1}, 1, 1},
		{Choice{N: 2}, Choice{N: 3, Start: 1}, 0, 0},
	} {
		got, err := convert(index(c.from), index(c.to), c.given)
		require.NoError(t, err)
		assert.Equal(t, []float32{c.want}, got, "%+v", c)
	}
	_, err := convert(index(Choice{N: 3, Values: []int{1, 2, 3}}), index(Choice{N: 3}), 2)
	assert.EqualError(t, err, "3 is not one of the choices 0 to 2")
}

func TestAnyOrderOfAnyFieldsConvertsAndComesBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var from Fields
		values := map[string][]float32{}
		for i := range 1 + rng.IntN(5) {
			f := Field{Name: fmt.Sprint("part", string(rune('a'+i))), Encoding: []Encoding{Numbers, Signs, OneHot, Scores}[rng.IntN(4)]}
			for range 1 + rng.IntN(3) {
				choice, value := Choice{N: 2 + rng.IntN(3), Start: rng.IntN(5) - 2}, rng.IntN(2)
				if f.Size++; f.Encoding == OneHot || f.Encoding == Scores {
					f.Size, f.Choices, value = f.Size-1+choice.N, append(f.Choices, choice), choice.Value(rng.IntN(choice.N))
				}
				values[f.Name] = append(values[f.Name], float32(value))
			}
			from = append(from, f)
		}
		require.NoError(t, from.Validate(from.Size()))
		to := slices.Clone(from)
		rng.Shuffle(len(to), func(i, j int) { to[i], to[j] = to[j], to[i] })
		inOrder := func(fs Fields) (all []float32) {
			for _, f := range fs {
				all = append(all, values[f.Name]...)
			}
			return all
		}

		row, converted, back, decoded := make([]float32, from.Size()), make([]float32, to.Size()), make([]float32, from.Size()), make([]float32, to.Count())
		require.NoError(t, from.Encode(row, inOrder(from)))
		c, err := MatchAll(Side{"from", from}, Side{"to", to})
		require.NoError(t, err)
		require.NoError(t, c.Apply(converted, row))
		to.Decode(decoded, converted)
		require.Equal(t, inOrder(to), decoded)
		require.NoError(t, c.Reverse().Apply(back, converted))
		require.Equal(t, row, back)
	}
}

func TestForbiddenScoresNeverWin(t *testing.T) {
	fs := Fields{{Name: "force", Size: 1}, {Name: "gears", Size: 5, Encoding: Scores, Choices: []Choice{{N: 3, Start: 1}, {N: 2}}}}
	row, values := []float32{0.5, 0.2, 0.3, 1, 1, -1}, make([]float32, 3)
	fs.Forbid(row, []bool{true, true, false, false, true})
	fs.Decode(values, row)
	assert.Equal(t, []float32{0.5, 2, 1}, values)
	assert.ErrorContains(t, fs.CheckMask([]bool{true, true, true, false, false}), "must allow one")
}

func TestATrainedPolicyMeetsOtherNamesInOrderUnlessOneHasMoved(t *testing.T) {
	task := Layout{"task", fields("x y"), fields(":1")}
	link, err := JoinTrained(task, Layout{"policy", fields("x speed"), fields("push")})
	require.NoError(t, err)
	assert.True(t, link.Identity())
	_, err = JoinTrained(task, Layout{"policy", fields("speed x"), fields("push")})
	assert.ErrorIs(t, err, ErrNames)
}
