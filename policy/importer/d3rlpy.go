package importer

import (
	"cmp"
	"math"
	"slices"

	"github.com/forage-rl/forage/internal/pyjson"
	"github.com/forage-rl/forage/policy"
)

// d3Part is a configurable part of an algorithm, with the settings of all the kinds that we read.
type d3Part struct {
	Type   string `json:"type"`
	Params struct {
		Activation            string         `json:"activation"`
		LastActivation        string         `json:"last_activation"`
		ExcludeLastActivation bool           `json:"exclude_last_activation"`
		Mean                  pyjson.Numbers `json:"mean"`
		Std                   pyjson.Numbers `json:"std"`
		Epsilon               float64        `json:"eps"`
		Minimum               pyjson.Numbers `json:"minimum"`
		Maximum               pyjson.Numbers `json:"maximum"`
	} `json:"params"`
}

type d3Settings struct {
	ActionSize int `json:"action_size"`
	Config     struct {
		Type   string `json:"type"`
		Params struct {
			ObservationScaler d3Part `json:"observation_scaler"`
			ActionScaler      d3Part `json:"action_scaler"`
			ActorEncoder      d3Part `json:"actor_encoder_factory"`
			Encoder           d3Part `json:"encoder_factory"`
			QFunction         d3Part `json:"q_func_factory"`
		} `json:"params"`
	} `json:"config"`
}

func isD3(b *builder) bool { return b.Wrapper == wrapperD3 }

func fromD3(b *builder) {
	var s d3Settings
	if err := pyjson.Unmarshal(string(b.settings), &s); err != nil {
		b.failf("its config is damaged, or is for observations that are not vectors: %w", err)
		return
	}
	params, head := &s.Config.Params, &b.p.Head
	// network adds a module that is an encoder and then one of the linear layers _fc and _mu.
	network := func(name string, encoder d3Part) {
		b.d3Encoder(name+"._encoder", encoder)
		b.mlp(append(b.under(name+"._fc"), b.under(name+"._mu")...), policy.Layer{Kind: none})
		b.requireUsed(name + "._encoder")
	}
	switch head.Output = policy.TanhRescale; s.Config.Type {
	case "ddpg", "td3", "td3_plus_bc", "rebrac", "prdc":
		network("policy", params.ActorEncoder)
	case "sac", "cql", "cal_ql":
		network("policy", params.ActorEncoder)
		b.logStd("policy._logstd")
		head.MinLogStd, head.MaxLogStd = sacMinLogStd, sacMaxLogStd
	case "iql":
		network("policy", params.ActorEncoder)
		b.d3Noise(-5, 2)
	case "awac":
		network("policy", params.ActorEncoder)
		b.d3Noise(-6, 0)
	case "bc":
		network("imitator", params.Encoder)
	case "discrete_bc":
		network("imitator", params.Encoder)
		head.Output = policy.Argmax
	case "discrete_sac":
		network("policy", params.ActorEncoder)
		head.Output = policy.Softmax
	case "dqn", "double_dqn", "nfq", "discrete_cql":
		if len(b.under("q_funcs.1")) > 0 || params.QFunction.Type != "mean" && params.QFunction.Type != "qr" {
			b.failf("it acts through several critics or implicit quantiles, which is not supported")
		}
		network("q_funcs.0", params.Encoder)
		b.meanOfQuantiles(s.ActionSize, func(row, quantiles int) int { return row / quantiles })
		head.Output = policy.Argmax
	default:
		b.failf("its algorithm %q does not act through one network, which is not supported", s.Config.Type)
	}
	b.complete = true
	b.d3Scalers(params.ObservationScaler, params.ActionScaler)
}

func (b *builder) d3Encoder(name string, encoder d3Part) {
	if encoder.Type != "default" && encoder.Type != "vector" {
		b.failf("its encoder is of the type %q; only the default and vector encoders are supported", encoder.Type)
	}
	activation := b.activation(encoder.Params.Activation)
	last, known := parseActivation(cmp.Or(encoder.Params.LastActivation, "none"))
	switch {
	case !known:
		b.failf("its last activation %s is not supported", encoder.Params.LastActivation)
	case encoder.Params.ExcludeLastActivation:
		last.Kind = none
	case encoder.Params.LastActivation == "":
		last = activation
	}
	// Each linear layer is followed by the activation, and then by any normalisations.
	names := append(b.under(name+"._layers"), b.under(name+"._fcs")...)
	for i, layer := range names {
		b.layer(layer)
		switch {
		case b.isNorm(layer):
		case slices.ContainsFunc(names[i+1:], func(later string) bool { return !b.isNorm(later) }):
			b.activate(activation)
		default:
			b.activate(last)
		}
	}
}

// d3Noise reads a vector that a sigmoid places between the limits of the log deviations.
func (b *builder) d3Noise(low, high float64) {
	b.logStd("policy._logstd")
	for i, v := range b.p.Head.LogStd {
		b.p.Head.LogStd[i] = float32(low + (high-low)/(1+math.Exp(-float64(v))))
	}
	b.p.Head.NoiseAfterTanh = true
}

func (b *builder) d3Scalers(observation, action d3Part) {
	switch params := observation.Params; {
	case observation.Type == "none":
	case observation.Type == "standard":
		b.normalize(statistics{Mean: params.Mean, Std: params.Std, Epsilon: params.Epsilon})
	case observation.Type == "min_max" && len(params.Minimum) == len(params.Maximum):
		var s statistics
		for i, low := range params.Minimum {
			s.Mean, s.Std = append(s.Mean, (params.Maximum[i]+low)/2), append(s.Std, (params.Maximum[i]-low)/2)
		}
		b.normalize(s)
	default:
		b.failf("its observation scaler %q is not supported", observation.Type)
	}
	switch space := &b.p.Action; {
	case b.err != nil, isDiscrete(b.p.Head.Output):
	case action.Type == "none":
		space.Low, space.High = slices.Repeat([]float32{-1}, b.actionSize()), slices.Repeat([]float32{1}, b.actionSize())
	case action.Type == "min_max":
		space.Low, space.High = narrow(action.Params.Minimum), narrow(action.Params.Maximum)
	default:
		b.failf("its action scaler %q is not supported", action.Type)
	}
}

func narrow(values []float64) []float32 {
	narrowed := make([]float32, len(values))
	for i, v := range values {
		narrowed[i] = float32(v)
	}
	return narrowed
}
