package policy

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAverageOnPaper(t *testing.T) {
	checkpoint := func(bias float32, origin string) *Policy {
		box := ActionSpace{Low: []float32{0}, High: []float32{100}}
		p := constant(Head{Output: Clip, LogStd: []float32{-bias}}, box, bias)
		p.Origin, p.Teammates = origin, []*Policy{constant(Head{Output: Clip}, box, 10*bias)}
		return p
	}
	last := checkpoint(6, "last")
	mean, err := Average(checkpoint(1, "first"), checkpoint(2, "second"), last)
	require.NoError(t, err)
	assert.Equal(t, checkpoint(3, "last"), mean)
	assert.Equal(t, checkpoint(6, "last"), last)

	for want, change := range map[string]func(*Policy){
		"normalisers differ": func(p *Policy) { p.Normalizer.Scale[1] = 2 },
		"layers differ":      func(p *Policy) { p.Layers[2].Kind = Tanh },
		"actions differ":     func(p *Policy) { p.Action.Columns = []string{"dose", "rpm"} },
		"2 and 1 networks":   func(p *Policy) { p.Teammates = []*Policy{full()} },
	} {
		other := full()
		change(other)
		_, err := Average(other, full())
		assert.ErrorContains(t, err, want)
	}
}

func TestACloneIsSavedWithItsPolicy(t *testing.T) {
	p, clone := full(), full()
	clone.History, clone.Layers = 2, []Layer{{Kind: Linear, In: 6, Out: 2, Weight: make([]float32, 12)}}
	p.Teammates = []*Policy{full().Seat(0)}
	guarded, err := p.WithClone(clone)
	require.NoError(t, err)
	assert.Nil(t, p.Clone)
	saved, err := Read(bytes.NewReader(fileOf(t, guarded)))
	require.NoError(t, err)
	for seat := range 2 {
		assert.Equal(t, guarded.Seat(seat), saved.Seat(seat))
		assert.Equal(t, clone.Layers, saved.Seat(seat).Clone.Layers)
	}

	clone.Action.Columns = []string{"dose", "rpm"}
	_, err = p.WithClone(clone)
	assert.ErrorContains(t, err, "its actions are not the policy's")
}
