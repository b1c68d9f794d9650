package promises

import (
	"bytes"
	"errors"
	"go/constant"
	"go/types"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/exporter"
	"github.com/forage-rl/forage/policy/importer"
	"github.com/forage-rl/forage/space"
)

// storePolicies writes a policy with each kind of layer and head, and one of each kind of file.
func storePolicies(t *testing.T) {
	linear := func(in, out int) policy.Layer {
		return policy.Layer{Kind: policy.Linear, In: in, Out: out, Weight: wave(in*out, in), Bias: wave(out, 5)}
	}
	recurrent := func(kind policy.Kind, gates int) policy.Layer {
		return policy.Layer{Kind: kind, In: 4, Out: 4, Weight: wave(16*gates, 1), Bias: wave(4*gates, 2), StateWeight: wave(16*gates, 3), StateBias: wave(4*gates, 4)}
	}
	network := func(head policy.Head, middle ...policy.Layer) *policy.Policy {
		p, outputs := &policy.Policy{
			Observation: policy.ObservationSpace{Size: 3}, Action: policy.ActionSpace{Low: []float32{-4, 200}, High: []float32{4, 900}}, Head: head,
			Normalizer: policy.Normalizer{Shift: []float32{0.1, -0.2, 0}, Scale: []float32{0.5, 1, 2}, Clip: 1.5},
		}, 2
		if slices.Contains([]policy.Output{policy.Argmax, policy.Softmax, policy.Constrained}, head.Output) {
			p.Action, outputs = policy.ActionSpace{Choices: 3}, 3
		}
		if head.LogStdOutput || head.Output == policy.Constrained {
			outputs *= 2
		}
		p.Layers = slices.Concat([]policy.Layer{linear(3, 4)}, middle, []policy.Layer{linear(4, outputs)})
		return p
	}
	squash, noise := policy.Head{Output: policy.TanhRescale}, []float32{-1, -2}
	all := map[string]*policy.Policy{
		"argmax":       network(policy.Head{Output: policy.Argmax}),
		"softmax":      network(policy.Head{Output: policy.Softmax}),
		"constrained":  network(policy.Head{Output: policy.Constrained, Threshold: 0.3}),
		"clip":         network(policy.Head{Output: policy.Clip, LogStd: noise}),
		"rescale_clip": network(policy.Head{Output: policy.RescaleClip, LogStd: noise}),
		"noise_before": network(policy.Head{Output: policy.TanhRescale, LogStdOutput: true, MinLogStd: -1, MaxLogStd: 0, MeanLimit: 0.5}),
		"noise_after":  network(policy.Head{Output: policy.TanhRescale, LogStd: noise, NoiseAfterTanh: true}),
		"layer_norm":   network(squash, policy.Layer{Kind: policy.LayerNorm, Epsilon: 0.01, Weight: wave(4, 1), Bias: wave(4, 2)}),
		"leaky_relu":   network(squash, policy.Layer{Kind: policy.LeakyReLU, Slope: 0.2}),
		"gru":          network(squash, recurrent(policy.GRU, 3)),
		"lstm":         network(squash, recurrent(policy.LSTM, 4)),
		"skills":       network(squash, policy.Layer{Kind: policy.JoinSkill, In: 4, Out: 6}, linear(6, 4)),
		"residual":     network(squash, policy.Layer{Kind: policy.Residual, Layers: []policy.Layer{linear(4, 5), {Kind: policy.ReLU}, linear(5, 4)}}),
		"history":      network(squash),
		"team":         network(squash),
		"named":        network(squash),
	}
	for _, kind := range []policy.Kind{policy.ReLU, policy.Tanh, policy.ELU, policy.SELU, policy.SiLU, policy.GELU, policy.Mish, policy.Sigmoid, policy.Softplus} {
		all[string(kind)] = network(squash, policy.Layer{Kind: kind})
	}
	all["skills"].Skills, all["skills"].WithoutPlanner = &policy.Skills{Size: 2, Steps: 2, Layers: []policy.Layer{linear(3, 2)}, Head: squash}, true
	all["history"].History, all["history"].Layers[0] = 3, linear(9, 4)
	all["team"].Teammates = []*policy.Policy{all["gru"]}
	named := all["named"]
	named.Observation.Columns, named.Action.Columns = []string{"x", "y", "température"}, []string{"valve", "speed"}
	named.Observation.Parts = space.Fields{{Name: "arm/place", Size: 2}, {Name: "heat", Size: 1}}
	named.Env, named.EnvOptions, named.Origin = "Pendulum-v1", map[string]string{"max_episode_steps": "6"}, "a fixture"

	all["cameras"] = watching(network(squash))
	all["masked"] = network(policy.Head{Output: policy.Softmax})
	setPoints := space.Field{Name: "set_point", Size: 1, Encoding: space.Index, Choices: []space.Choice{space.Among([]int{18, 20, 25})}}
	all["masked"].Masked, all["masked"].Action = true, policy.Acting(space.Fields{setPoints})
	all["guarded"] = must(network(squash).WithClone(all["history"]))
	all["guarded"].Summary = all["guarded"].Summarize(slices.Chunk(wave(3*50, 1), 3))

	for name, p := range all {
		require.NoError(t, p.Save("policies/"+name+".safetensors"), name)
	}
	for _, name := range []string{"named", "lstm", "cameras", "residual"} {
		var exported bytes.Buffer
		require.NoError(t, exporter.Torch(&exported, all[name]))
		require.NoError(t, os.WriteFile("policies/"+name+".pt", exported.Bytes(), 0o666))
	}
}

// watching gives a policy of three inputs a history, and a camera with the layers that only large encoders have.
func watching(p *policy.Policy) *policy.Policy {
	conv := func(kernel int) policy.Layer {
		return policy.Layer{Kind: policy.Conv, In: 2, Out: 2, Kernel: kernel, Stride: 1, Padding: kernel / 2, Weight: wave(4*kernel*kernel, 1), Bias: wave(2, 2)}
	}
	norm := policy.Layer{Kind: policy.GroupNorm, Groups: 2, Epsilon: 0.01, Weight: wave(2, 3), Bias: wave(2, 4)}
	p.Observation, p.Normalizer = policy.Observing(space.Fields{space.Image("top", 1, 9, 12).Sized([]int{6, 8})}), policy.Normalizer{}
	p.History, p.ZeroPadded = 2, true
	p.Cameras = []policy.Camera{{Images: []int{0, 1}, Layers: []policy.Layer{
		{Kind: policy.CenterCrop, Height: 5, Width: 7},
		{Kind: policy.ScaleChannels, Weight: []float32{0.01, 0.02}, Bias: wave(2, 1)},
		{Kind: policy.MaxPool, Kernel: 3, Stride: 2, Padding: 1},
		{Kind: policy.ResidualBlock, Layers: []policy.Layer{conv(3), norm}, Shortcut: []policy.Layer{conv(1)}},
		{Kind: policy.SpatialSoftmax},
		{Kind: policy.Linear, In: 4, Out: 3, Weight: wave(12, 5)},
	}}}
	return p
}

// checkEveryKindIsStored looks for each kind of layer and head in the policies above, and in those of the runs.
func checkEveryKindIsStored(t *testing.T) {
	stored := list{}
	var add func(layers []policy.Layer)
	add = func(layers []policy.Layer) {
		for _, layer := range layers {
			stored.addf("Kind %s", layer.Kind)
			add(layer.Layers)
		}
	}
	for _, path := range slices.Concat(must(filepath.Glob("policies/*.safetensors")), must(filepath.Glob("runs/*/"+policy.FileName))) {
		p := must(policy.Load(path))
		stored.addf("Output %s", p.Head.Output)
		add(p.Layers)
		for _, camera := range p.Cameras {
			add(camera.Layers)
		}
	}
	for _, object := range load(t).byPath[modulePrefix+"policy"].info.Defs {
		if c, is := object.(*types.Const); is {
			if kind, is := c.Type().(*types.Named); is && (kind.Obj().Name() == "Kind" || kind.Obj().Name() == "Output") {
				assert.True(t, stored[kind.Obj().Name()+" "+constant.StringVal(c.Val())], "add a policy with policy.%s", c.Name())
			}
		}
	}
}

// observe returns a [wave], which runs from 0 to 255 in the images.
func observe(s policy.ObservationSpace, phase int) []float32 {
	row := wave(s.Size, phase)
	for _, image := range s.Parts.Images() {
		for i := image.At; i < image.At+image.Size; i++ {
			row[i] = 128 + 128*row[i]
		}
	}
	return row
}

func openPolicy(t *testing.T, path string) values {
	open := policy.Load
	if filepath.Ext(path) == ".pt" {
		open = func(path string) (*policy.Policy, error) { return importer.Import(path, importer.Options{}) }
	}
	p, err := open(path)
	require.NoError(t, err)
	var actions, samples []float32
	for seat := range p.Seats() {
		steady, noisy, rng := must(p.Seat(seat).NewActor()), must(p.Seat(seat).NewActor()), rand.New(rand.NewPCG(1, 2))
		for step := range 4 {
			if step > 0 {
				require.NoError(t, errors.Join(steady.Hear(-0.5), noisy.Hear(-0.5)))
			}
			actions = append(actions, must(steady.Act(observe(p.Observation, step)))...)
			if p.Stochastic() {
				samples = append(samples, must(noisy.Sample(observe(p.Observation, step), rng))...)
			}
		}
	}
	found := values{
		"actions": actions, "samples": samples, "observation": p.Observation, "action": p.Action,
		"env": p.Env, "env_options": p.EnvOptions, "origin": p.Origin, "without_planner": p.WithoutPlanner, "masked": p.Masked,
	}
	if p.Clone != nil {
		guard := must(p.NewGuard(must(policy.ParseGuardOptions("clone", ""))))
		found["familiar"] = decoded(must(guard.Act(observe(p.Observation, 1))))
		found["unfamiliar"] = decoded(must(guard.Act(slices.Repeat([]float32{3}, p.Observation.Size))))
	}
	return found
}
