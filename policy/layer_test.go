package policy

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/torch/tensorfile"
)

func times(factor float32) Layer {
	return Layer{Kind: Linear, In: 1, Out: 1, Weight: []float32{factor}}
}

// nested computes y + 10 y for y = relu(x), and adds x.
func nested() *Policy {
	p := constant(Head{Output: Clip}, ActionSpace{Low: []float32{-100}, High: []float32{100}}, 0)
	p.Layers = []Layer{{Kind: Residual, Layers: []Layer{{Kind: ReLU}, {Kind: Residual, Layers: []Layer{times(10)}}}}}
	return p
}

func TestResidualLayersOnPaper(t *testing.T) {
	p := nested()
	assert.Equal(t, []float32{24, -2}, actions(t, actorOf(t, p), 2, -2))
	assert.Equal(t, "layers.0.layers.1.layers.0.weight", p.StateDict()[0].Name)
	assert.False(t, p.Recurrent())

	inner := &p.Layers[0].Layers[1].Layers[0]
	*inner = Layer{Kind: GRU, In: 1, Out: 1, Weight: make([]float32, 3), StateWeight: make([]float32, 3)}
	assert.True(t, p.Recurrent())
	*inner = Layer{Kind: Linear, In: 1, Out: 2, Weight: []float32{1, 1}}
	assert.ErrorContains(t, p.Validate(), "layer 0 (residual): layer 1 (residual): its layers give 2 values")
	*inner = Layer{Kind: ReLU, Layers: []Layer{times(1)}}
	assert.ErrorContains(t, p.Validate(), "cannot have layers inside it")
}

func TestAStateDictThatDoesNotFitChangesNoInnerLayer(t *testing.T) {
	p := nested()
	tensors := p.StateDict()
	tensors[0] = tensorfile.FromFloat32(tensors[0].Name, []float32{1, 2}, 2, 1)
	require.ErrorContains(t, p.LoadStateDict(tensors), "the weight has 2 values")
	assert.Equal(t, nested(), p)
}

func TestADescriptionThatClaimsTooMuchIsRefused(t *testing.T) {
	tensors, metadata, err := tensorfile.ParseSafetensors(fileOf(t, digits()))
	require.NoError(t, err)
	const layers, history = `"layers":[`, `"history":3`
	nest := func(depth int) string {
		return layers + strings.Repeat(`{"kind":"residual",`+layers, depth) + strings.Repeat("]}", depth) + ","
	}
	const wide = `{"kind":"join_skill","in":3,"out":16000000},`
	for want, edit := range map[string][2]string{
		"nested more than 16 deep":            {layers, nest(4000)},
		"exceeded max depth":                  {layers, nest(100_000)},
		"more than 10000 layers":              {layers, layers + strings.Repeat(`{"kind":"relu"},`, 10_000)},
		"entries, and may have":               {layers, layers + strings.Repeat(`{},`, 1<<20)},
		"values in all":                       {layers, layers + wide + strings.Repeat(`{"kind":"gelu"},`, 100)},
		"it maps 3 values to 461168601842738": {layers, layers + `{"kind":"lstm","in":3,"out":4611686018427387904},`},
		"cannot be 9223372036854775807":       {history, `"history":9223372036854775807`},
		"cannot be -1":                        {history, `"history":-1`},
		"but is given 16000000":               {history, `"history":16000000`},
		"exactly one layer":                   {history, history + `,"skills":{"size":4611686018427387904,"steps":1}`},
	} {
		var edited bytes.Buffer
		text := strings.Replace(metadata[manifestKey], edit[0], edit[1], 1)
		require.NoError(t, tensorfile.WriteSafetensors(&edited, tensors, map[string]string{manifestKey: text}))
		_, err := Read(&edited)
		assert.ErrorContains(t, err, want)
	}

	p := nested()
	p.Layers[0].Layers = p.Layers
	assert.ErrorContains(t, p.Validate(), "nested more than")
}
