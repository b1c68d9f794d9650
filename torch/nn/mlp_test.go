package nn_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// problem is a network with inputs, and a loss that weighs every output differently.
type problem struct {
	config    nn.MLPConfig
	rows      int
	widths    []int
	perMember []bool
	seed      int64
}

// solve returns the output, the gradients of all operands, that of the last input when asked for
// alone, and the gradient of that gradient's norm.
func (p problem) solve(t require.TestingT, options torch.Options) (results [][]float32) {
	require.NoError(t, torch.RunWith(options, func(s *torch.Scope) {
		g := s.HostGenerator(p.seed)
		net := nn.NewMLP(s, g, p.config)
		// On a grid of eighths the sums are exact, so rounding cannot put a ReLU on different sides.
		onGrid := func(x torch.Tensor) torch.Tensor { return x.Times(8).Round().Times(0.125) }
		params := net.Parameters()[0]
		params.Set(onGrid(g.Uniform(-0.5, 0.5, params.Shape()...)))
		var inputs []torch.Tensor
		for i, width := range p.widths {
			shape := []int{p.rows, width}
			if p.perMember[i] {
				shape = []int{p.config.Members, p.rows, width}
			}
			inputs = append(inputs, s.Variable(onGrid(g.Normal(shape...))))
		}
		output := net.Eval(inputs...)
		weights, last := g.Normal(output.Shape()...), inputs[len(inputs)-1]
		loss := func() torch.Tensor { return net.Forward(inputs...).Mul(weights).Sum() }
		all := slices.Concat(
			[]torch.Tensor{output, net.Forward(inputs...)},
			torch.Grad(loss(), append(net.Parameters(), inputs...)...),
			torch.Grad(loss(), last),
			torch.Grad(torch.GradGraph(loss(), last)[0].Square().Sum(), params),
		)
		for _, x := range all {
			results = append(results, x.Floats())
		}
	}))
	return results
}

func requireClose(t require.TestingT, want, got []float32, tolerance float64, what ...any) {
	require.Len(t, got, len(want), what...)
	var size, worst float64
	for i := range want {
		size, worst = max(size, math.Abs(float64(want[i]))), max(worst, math.Abs(float64(want[i]-got[i])))
	}
	require.LessOrEqual(t, worst, tolerance*max(size, 1), what...)
}

func kernels(t *testing.T) (names []string) {
	require.NoError(t, torch.Run(func(s *torch.Scope) { names = s.Machine().Kernels }))
	return names
}

func open(device torch.Device) error {
	return torch.RunWith(torch.Options{Device: device}, func(*torch.Scope) {})
}

func TestFusedKernelsMatchTheirTwin(t *testing.T) {
	testenv.OnEachDevice(t, open, fusedKernelsMatchTheirTwin)
}

func fusedKernelsMatchTheirTwin(t *testing.T, device torch.Device) {
	names := kernels(t)
	rapid.Check(t, func(t *rapid.T) {
		p := problem{
			config: nn.MLPConfig{
				Hidden:  rapid.SliceOfN(rapid.IntRange(1, 70), 0, 3).Draw(t, "hidden"),
				Outputs: rapid.IntRange(0, 9).Draw(t, "outputs"), Members: rapid.IntRange(0, 3).Draw(t, "members"),
				Activation: rapid.SampledFrom([]nn.Activation{nn.ReLU, nn.Tanh, nn.SiLU, nn.ELU}).Draw(t, "activation"),
			},
			rows:   rapid.SampledFrom([]int{1, 3, 17, 63, 64, 65, 130, 256, 333}).Draw(t, "rows"),
			widths: rapid.SliceOfN(rapid.IntRange(1, 19), 1, 3).Draw(t, "widths"), seed: rapid.Int64Range(0, 99).Draw(t, "seed"),
		}
		for _, width := range p.widths {
			p.config.Inputs += width
			p.perMember = append(p.perMember, p.config.Members > 0 && rapid.Bool().Draw(t, "per member"))
		}
		if len(p.config.Hidden) > 0 && rapid.Bool().Draw(t, "wide") {
			p.config.Hidden[0] = rapid.SampledFrom([]int{129, 256, 300, 512, 513}).Draw(t, "width")
		}
		want := p.solve(t, torch.Options{Kernels: "stock", Threads: 1})
		for _, name := range names {
			for i, got := range p.solve(t, torch.Options{Device: device, Kernels: name, Threads: 1}) {
				requireClose(t, want[i], got, 2e-5, "%s, result %d", name, i)
			}
		}
	})
}

func TestFusedBitsDoNotDependOnTheThreads(t *testing.T) {
	for _, members := range []int{0, 3} {
		p := problem{config: nn.MLPConfig{Inputs: 9, Hidden: []int{101, 77}, Outputs: 2, Members: members}, rows: 300, widths: []int{9}, perMember: []bool{false}}
		one := p.solve(t, torch.Options{Threads: 1})
		for _, threads := range []int{2, 3} {
			assert.Equal(t, one[:5], p.solve(t, torch.Options{Threads: threads})[:5])
		}
	}
}

func TestAnInputGivenTwiceCountsOnce(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		net, x := nn.NewMLP(s, g, nn.MLPConfig{Inputs: 4, Hidden: []int{8}}), s.Variable(g.Normal(5, 2))
		requireClose(t, torch.Grad(net.Forward(x, x).Sum(), x)[0].Floats(), torch.GradGraph(net.Forward(x, x).Sum(), x)[0].Floats(), 1e-6)
	}))
}

func TestActivationsAtTheirExtremes(t *testing.T) {
	testenv.OnEachDevice(t, open, activationsAtTheirExtremes)
}

func activationsAtTheirExtremes(t *testing.T, device torch.Device) {
	x := []float32{float32(math.NaN()), 1e-30, -1e-6, 0.1, -0.17, 0.18, 0.9, -2.5, 8, 9.9, -50, 3e38}
	for activation, f := range map[nn.Activation]func(float64) float64{nn.Tanh: math.Tanh, nn.ReLU: func(x float64) float64 { return max(x, 0) }} {
		for _, name := range kernels(t) {
			require.NoError(t, torch.RunWith(torch.Options{Device: device, Kernels: name}, func(s *torch.Scope) {
				net := nn.NewMLP(s, s.Generator(0), nn.MLPConfig{Inputs: 1, Hidden: []int{1}, Activation: activation})
				net.Parameters()[0].Set(s.Floats([]float32{1, 0, 1, 0}))
				got := net.Eval(s.Floats(x, len(x), 1)).Floats()
				assert.True(t, math.IsNaN(float64(got[0])), "%s with %s hides a NaN", activation, name)
				for i := 1; i < len(x); i++ {
					want := f(float64(x[i]))
					assert.InDelta(t, want, got[i], 3e-7*math.Abs(want), "%s(%g) with %s", activation, x[i], name)
				}
			}))
		}
	}
}

func TestAutogradNoticesWeightsThatChanged(t *testing.T) {
	for _, name := range kernels(t) {
		for _, byAdam := range []bool{true, false} {
			assert.ErrorContains(t, torch.RunWith(torch.Options{Kernels: name}, func(s *torch.Scope) {
				net, x := nn.NewMLP(s, s.Generator(0), nn.MLPConfig{Inputs: 2, Hidden: []int{8}}), s.Full(1, 3, 2)
				stale := net.Forward(x).Sum()
				if byAdam {
					optim.NewAdam(s, optim.AdamConfig{Rate: 1}, net).Minimize(net.Forward(x).Sum())
				} else {
					net.MoveToward(net.Clone(s), 0.5)
				}
				torch.Grad(stale, net.Parameters()...)
			}), "inplace", name)
		}
	}
}

// PyTorch loads each network into a Sequential by name, and trains it and a target beside ours.
func TestTrainingMatchesPyTorch(t *testing.T) {
	dir := t.TempDir()
	ours := map[string][]tensorfile.Tensor{}
	for _, variant := range []string{"relu", "relu+norm", "tanh", "silu", "elu", "gelu", "leaky_relu"} {
		for _, name := range kernels(t) {
			require.NoError(t, torch.RunWith(torch.Options{Kernels: name}, func(s *torch.Scope) {
				activation, normed := strings.CutSuffix(variant, "+norm")
				g := s.Generator(7)
				net := nn.NewMLP(s, g, nn.MLPConfig{Inputs: 5, Hidden: []int{19, 7}, Outputs: 3, Activation: nn.Activation(activation), LayerNorm: normed})
				x, y, target := g.Normal(70, 5), g.Normal(70, 3), net.Clone(s)
				file, err := os.Create(filepath.Join(dir, variant+".start"))
				require.NoError(t, err)
				defer file.Close()
				require.NoError(t, tensorfile.WriteSafetensors(file, nn.Save(s, nn.Group{"net": net, "": nn.StateDict{"x": x, "y": y}}), nil))

				adam := optim.NewAdam(s, optim.AdamConfig{Rate: 0.01}, net)
				for step := range int64(10) {
					adam.SetRate(0.01 * optim.Cosine(step, 10))
					adam.Minimize(net.Forward(x).Sub(y).Square().Mean())
					target.MoveToward(net, 0.1)
				}
				ours[variant+" "+name] = nn.Save(s, nn.Group{"net": net, "target": target})
			}))
		}
	}
	testenv.Python(t, "testdata/sequential.py", dir)
	for run, got := range ours {
		data, err := os.ReadFile(filepath.Join(dir, strings.Fields(run)[0]+".end"))
		require.NoError(t, err)
		want, _, err := tensorfile.ParseSafetensors(data)
		require.NoError(t, err)
		slices.SortFunc(want, func(a, b tensorfile.Tensor) int { return strings.Compare(a.Name, b.Name) })
		require.Len(t, got, len(want))
		for i := range want {
			require.Equal(t, want[i].Name, got[i].Name)
			requireClose(t, want[i].Float32(), got[i].Float32(), 2e-5, "%s: %s", run, want[i].Name)
		}
	}
}

func TestMembersAreIndependentNetworks(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		net, x := nn.NewMLP(s, g, nn.MLPConfig{Inputs: 3, Hidden: []int{8}, Members: 3}), g.Normal(5, 3)
		all := net.Eval(x)
		assert.Equal(t, []int{3, 5}, all.Shape())
		assert.Equal(t, all.Select(0, 1).Floats(), net.Member(1).Eval(x).Floats())
		assert.NotEqual(t, all.Select(0, 0).Floats(), all.Select(0, 1).Floats())
		reached := torch.Grad(net.Member(1).Forward(x).Sum(), net.Parameters()...)[0].Abs().Sum(1).Above(0)
		assert.Equal(t, []bool{false, true, false}, torch.Values[bool](reached))
	}))
}

func TestLoadIsStrictAndAllOrNothing(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		config := nn.MLPConfig{Inputs: 2, Hidden: []int{3}, Outputs: 1}
		net, source := nn.NewMLP(s, s.Generator(0), config), nn.Save(s, nn.NewMLP(s, s.Generator(1), config))
		before := nn.Save(s, net)
		for want, tensors := range map[string][]tensorfile.Tensor{
			`"2.weight" is missing`:                         source[:3],
			`"0.bias" is given twice`:                       append(source[:4:4], source[0]),
			`"2.weights"; did you mean "2.weight"`:          append(source[:3:3], tensorfile.FromFloat32("2.weights", []float32{1, 2, 3}, 1, 3)),
			`"2.weight" has the shape [3 1], but [1 3] is `: append(source[:3:3], tensorfile.FromFloat32("2.weight", []float32{1, 2, 3}, 3, 1)),
			`"2.weight" has 0 bytes`:                        append(source[:3:3], tensorfile.Tensor{Name: "2.weight", DType: tensorfile.Float32, Shape: []int{1, 3}}),
		} {
			assert.ErrorContains(t, nn.Load(s, net, tensors), want)
			assert.Equal(t, before, nn.Save(s, net), want)
		}
		require.NoError(t, nn.Load(s, net, source))
		assert.Equal(t, source, nn.Save(s, net))
	}))
}
