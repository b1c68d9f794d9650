package selection

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

const (
	// A column with no more values than this takes only those in a rollout.
	fewValues = 32
	// A step strays if it heads beyond the range of a column by this share of that.
	strayMargin = 0.01
)

// world steps rollouts in a model. They are in the order of its members, with as many for each.
type world struct {
	*model
	scope    *torch.Scope
	net      *nn.MLP
	features func(torch.Tensor) torch.Tensor
	few      [][]float32
	rng      *rand.Rand
}

func (m *model) newWorld(s *torch.Scope, seed uint64) (*world, error) {
	w := &world{model: m, scope: s, features: m.features(s), few: m.fewValued(), rng: rand.New(rand.NewPCG(seed, 1))}
	w.net = nn.NewMLP(s, s.HostGenerator(0), m.shape)
	return w, nn.Load(s, w.net, m.weights)
}

// latest returns the newest observation among some frames.
func (v *view) latest(frames []float32) []float32 {
	return frames[v.inputs()-v.width():][:v.ObservationSize]
}

// imaginedStep is the expected reward, and the chance of termination.
type imaginedStep struct {
	reward, end float64
	strays      bool
}

// step has each rollout's policy act, and moves its frames on.
func (m *world) step(rollouts []*rollout) ([]imaginedStep, error) {
	n, width, members := len(rollouts), m.actionWidth(), m.shape.Members
	seen, actions, action := make([]float32, 0, n*m.inputs()), make([]float32, n*width), make([]float32, m.ActionSize)
	for i, r := range rollouts {
		if err := r.act(m.latest(r.frames), action); err != nil {
			return nil, err
		}
		m.encode(actions[i*width:], action)
		seen = append(seen, r.frames...)
	}
	m.transform().Normalize(seen)

	var means, deviations, ends []float32
	m.scope.With(func(s *torch.Scope) {
		s.NoGrad(func() {
			p := m.predict(m.net, m.features(s.Floats(seen, members, n/members, m.inputs())), s.Floats(actions, members, n/members, width))
			means, deviations = p.mean.Floats(), p.logVar.Times(0.5).Exp().Floats()
			ends = p.endLogit.Plus(-math.Log(m.endWeight())).Sigmoid().Floats()
		})
	})

	d, o := m.outcomes(), m.ObservationSize
	steps, pool := make([]imaginedStep, n), len(m.residuals)/members/d
	for i, r := range rollouts {
		noise := m.residuals[(i/(n/members)*pool+m.rng.IntN(pool))*d:]
		step := &steps[i]
		step.strays = m.advance(r.frames, actions[i*width:], means[i*d:], deviations[i*d:], noise) || r.lost
		if step.end = m.endRate(); step.end > 0 && step.end < 1 {
			step.end = float64(ends[i])
		}
		going, ending := m.changes[o], m.changes[o+1]
		reward, lastReward := m.outcome(o, means[i*d+o]), min(max(m.outcome(o+1, means[i*d+o+1]), ending.Min), ending.Max)
		if step.strays { // Where the log has not been, the model's word for a prize is not taken.
			reward, lastReward = min(reward, going.Mean), ending.Min
		}
		step.reward = (1-step.end)*reward + step.end*lastReward
	}
	return steps, nil
}

// fewValued returns the sorted values of each column that has few, and nil for the others.
func (l *log) fewValued() (columns [][]float32) {
	rows := l.spreadRows(checkedItems)
	for column := range l.ObservationSize {
		var values []float32
		for i := 0; i < len(rows) && len(values) <= fewValues; i++ {
			if at, has := slices.BinarySearch(values, l.obs(rows[i])[column]); !has {
				values = slices.Insert(values, at, l.obs(rows[i])[column])
			}
		}
		if len(values) > fewValues {
			values = nil
		}
		columns = append(columns, values)
	}
	return columns
}

// advance adds a step to the frames, within the log's range, and reports whether it strayed.
func (m *world) advance(frames, action, mean, deviation, noise []float32) (strayed bool) {
	latest := frames[len(frames)-m.width():]
	copy(frames, frames[m.width():])
	copy(latest[m.ObservationSize:], action)
	for i, column := range m.columns {
		change := m.changes[i]
		luck := min(max(change.Std()*float64(deviation[i]*noise[i]), -2*change.Reach()), 2*change.Reach())
		expected := float64(latest[i]) + m.outcome(i, mean[i])
		x := expected + luck
		if x < column.Min || x > column.Max {
			x = expected - luck // A jump that was drawn elsewhere goes the other way here.
		}
		if values := m.few[i]; values != nil {
			latest[i] = nearest(values, float32(x))
			continue
		}
		latest[i] = float32(min(max(x, column.Min), column.Max))
		margin := strayMargin * (column.Max - column.Min)
		strayed = strayed || expected < column.Min-margin || expected > column.Max+margin
	}
	return strayed
}

func nearest(sorted []float32, x float32) float32 {
	at, _ := slices.BinarySearch(sorted, x)
	if at == len(sorted) || at > 0 && x-sorted[at-1] < sorted[at]-x {
		at--
	}
	return sorted[at]
}
