package policy

import (
	"cmp"
	"slices"

	"github.com/forage-rl/forage/policy/internal/onnx"
)

const stateInput = "state"

// ONNX returns the model that package exporter writes and describes, with this metadata.
func (p *Policy) ONNX(metadata map[string]string) ([]byte, error) {
	return p.GuardedONNX(GuardOptions{}, metadata)
}

// GuardedONNX is [Policy.ONNX] for a model that acts as a [Guard] does. Its fallback can only be fixed values.
func (p *Policy) GuardedONNX(options GuardOptions, metadata map[string]string) ([]byte, error) {
	if err := cmp.Or(p.Single(), p.Validate()); err != nil {
		return nil, err
	}
	if err := options.checkExportable(p); err != nil {
		return nil, err
	}
	options, err := options.resolved(p)
	if err != nil {
		return nil, err
	}
	g := new(graph)
	observation := g.observation(p.Observation)
	input := g.input(p, g.history(p, observation))
	g.renewSkill(p, input)
	action := g.head(p, g.layers(p.Layers, p.Inputs(), input))
	var novelty, familiar string
	if p.Summary != nil || options.Fallback != NoFallback {
		novelty, familiar = g.judge(p, observation)
	}
	if options.Fallback != NoFallback {
		action = g.fallBack(p, options.Fixed, familiar, action)
	}
	if slices.ContainsFunc(options.MaxChange, finite) {
		action = g.limitChange(options.MaxChange, action)
	}
	g.outputAction(p, action)
	if g.stateSize > 0 {
		var next []string
		for _, s := range g.state {
			next = append(next, s.after)
		}
		g.Input(stateInput, onnx.Float, g.stateSize)
		// A row whose memory would not be finite keeps the one that it had, as in Go, or one bad reading would spoil it for good.
		after := g.Concat(next...)
		g.Output("next_state", g.Op("Where", g.Op("IsNaN", g.zeroOrNaN(after)), stateInput, after), onnx.Float, g.stateSize)
	}
	if p.Summary != nil {
		g.Output("novelty", novelty, onnx.Float, 1)
		g.Output("familiar", familiar, onnx.Bool, 1)
	}
	return g.Model(metadata), nil
}

// graph is to ONNX what [compiler] is to Go.
type graph struct {
	onnx.Graph
	state     []*remembered
	stateSize int
	skill     string // the present one, in a two-level policy

	tokens        int    // that the latest Context layer holds
	presentTokens string // bool [batch, 1, 1, tokens]: those of them that the episode has
}

// remembered names some columns of the state before an action, and after it.
type remembered struct {
	before, after string
	// A fallback leaves other columns as they were. It zeroes those that are dropped, and lets those that are kept move on.
	droppedOnFallback, keptOnFallback bool
}

// remember takes n more columns of the state, which starts an episode as zeros. The caller sets what they become.
func (g *graph) remember(n int) *remembered {
	s := &remembered{before: g.Columns(stateInput, g.stateSize, n)}
	g.state = append(g.state, s)
	g.stateSize += n
	return s
}

func (g *graph) layers(layers []Layer, width int, x string) string {
	for _, l := range layers {
		x = kinds[l.Kind].onnx(g, l, width, x)
		width = l.width(width)
	}
	return x
}
