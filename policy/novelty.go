package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/policy/internal/kernel"
	"github.com/forage-rl/forage/policy/internal/onnx"
)

// Summary describes the observations of a log, so that a [Guard] can say how unlike them another is. That is its
// novelty, which is at most 1 for a familiar one. It is the larger of two distances:
//
//   - the largest |z|, where z = (observation - Middle) / Reach, which notices one value out of its range
//   - the length of Weight·z[Joint] + Bias for the nearest cluster, which notices values that do not go together
//
// It looks at one observation, whatever the policy's history, and holds no logged row. See [Policy.Summarize].
//
// Of an observation with images it describes the other numbers, and then each frame's means over a grid of 4 × 4, with
// channels last. So it notices a camera that is covered, moved or lit otherwise, and not a small object that is new.
type Summary struct {
	Middle []float32 `json:"-"`
	Reach  []float32 `json:"-"`
	// Joint has the indices of the values that the clusters describe, and may be empty.
	Joint []int `json:"joint,omitempty"`
	// Weight has a square matrix for each cluster in turn, and Bias a vector.
	Weight []float32 `json:"-"`
	Bias   []float32 `json:"-"`
}

// ErrNoSummary says that a policy cannot tell an unfamiliar observation.
var ErrNoSummary = errors.New("the policy has no summary of a log to measure novelty by: " +
	"it was imported, trained online, or saved by release 0.1.0")

const (
	maxJoint = 128
	// farthest limits |z|, so that its square is finite.
	farthest = 1e9
)

func (s *Summary) slots() []slot {
	return []slot{
		{"summary.middle", &s.Middle, nil}, {"summary.reach", &s.Reach, nil},
		{"summary.weight", &s.Weight, matrixOf(len(s.Joint))}, {"summary.bias", &s.Bias, nil},
	}
}

// validateSummary needs a valid observation.
func (p *Policy) validateSummary() error {
	s, size := p.Summary, p.Observation.latest().sight().glimpsed()
	if s == nil {
		return nil
	}
	joint := len(s.Joint)
	switch {
	case joint > maxJoint || slices.ContainsFunc(s.Joint, func(i int) bool { return i < 0 || i >= size }):
		return fmt.Errorf("its clusters must describe at most %d of the observation's %d values", maxJoint, size)
	case (joint == 0) != (len(s.Bias) == 0) || len(s.Bias)%max(1, joint) != 0:
		return fmt.Errorf("%d biases are not clusters of %d values", len(s.Bias), joint)
	case slices.ContainsFunc(s.Reach, func(reach float32) bool { return reach <= 0 }):
		return errors.New("each reach must be above 0")
	}
	return cmp.Or(
		checkValues("middle", s.Middle, size), checkValues("reach", s.Reach, size),
		checkValues("weight", s.Weight, joint*len(s.Bias)), checkValues("bias", s.Bias, len(s.Bias)))
}

// gauge is a summary that is ready to measure. Its copies share all but their scratch memory.
type gauge struct {
	*glimpser
	middle, reach []float32
	joint         []int
	clusters      *kernel.Affine
	z, whitened   []float32
}

func newGauge(p *Policy) *gauge {
	s := p.Summary
	if s == nil {
		return nil
	}
	g := &gauge{middle: slices.Clone(s.Middle), reach: slices.Clone(s.Reach), joint: slices.Clone(s.Joint), whitened: s.Bias}
	g.glimpser = p.Observation.latest().sight().newGlimpser()
	if len(s.Joint) > 0 {
		g.clusters = kernel.NewAffine(s.Weight, s.Bias, len(s.Joint), len(s.Bias))
	}
	return g.clone()
}

func (g *gauge) clone() *gauge {
	if g == nil {
		return nil
	}
	own := *g
	own.glimpser = g.newGlimpser()
	own.z = make([]float32, len(g.joint), padded(len(g.joint)))
	own.whitened = make([]float32, len(g.whitened), padded(len(g.whitened)))
	return &own
}

// offset returns z for the value at an index of a glimpse.
func (g *gauge) offset(i int, value float32) float32 {
	return min(max((value-g.middle[i])/g.reach[i], -farthest), farthest)
}

// novelty measures a finite observation, or the latest of a stack. It also returns the index of the value
// that is farthest out of its range, or -1 if none is.
func (g *gauge) novelty(observation []float32) (novelty float32, outlier int) {
	earlier := len(observation) - g.size
	glimpse, outlier := g.glimpse(observation[earlier:]), -1
	for i, value := range glimpse {
		if z := abs(g.offset(i, value)); z > novelty {
			if novelty = z; z > 1 {
				outlier = earlier + g.source(i)
			}
		}
	}
	if len(g.joint) == 0 {
		return novelty, outlier
	}
	for k, i := range g.joint {
		g.z[k] = g.offset(i, glimpse[i])
	}
	whitened, nearest := g.clusters.Apply(g.whitened, g.z), math.Inf(1)
	for ; len(whitened) > 0; whitened = whitened[len(g.z):] {
		sum := 0.0
		for _, y := range whitened[:len(g.z)] {
			sum += float64(y) * float64(y)
		}
		nearest = min(nearest, sum)
	}
	return max(novelty, float32(math.Sqrt(nearest))), outlier
}

// inRange reports whether so many values of a glimpse are, from the first on.
func (g *gauge) inRange(glimpse []float32, first, count int) bool {
	for i := first; i < first+count; i++ {
		if abs(g.offset(i, glimpse[i])) > 1 {
			return false
		}
	}
	return true
}

func abs(v float32) float32 { return max(v, -v) }

// novelty is that of a [Guard]: infinite if a value is not finite, and otherwise 0 without a summary.
func (g *graph) novelty(p *Policy, observation string) string {
	zeroOrNaN := g.zeroOrNaN(observation)
	novelty := zeroOrNaN
	if s := p.Summary; s != nil {
		latest := g.glimpse(p.Observation, observation)
		z := g.Limit(g.Op("Div", g.Op("Sub", latest, g.Floats(s.Middle)), g.Floats(s.Reach)), farthest)
		novelty = g.reduce("ReduceMax", g.Op("Abs", z))
		if joint := len(s.Joint); joint > 0 {
			chosen := g.Node("Gather", []string{z, g.Integers(s.Joint...)}, onnx.IntAttribute("axis", 1))
			whitened := g.Op("Reshape", g.affine(chosen, s.Weight, s.Bias, joint), g.Integers(0, len(s.Bias)/joint, joint))
			distances := g.Node("ReduceL2", []string{whitened}, onnx.AxesAttribute(2), onnx.IntAttribute("keepdims", 0))
			novelty = g.Op("Max", novelty, g.reduce("ReduceMin", distances))
		}
	}
	return g.Op("Where", g.Op("IsNaN", zeroOrNaN), g.Scalar(float32(math.Inf(1))), novelty)
}

// zeroOrNaN gives NaN for each row that is not finite. Only a mean is sure to pass a NaN on.
func (g *graph) zeroOrNaN(x string) string { return g.reduce("ReduceMean", g.Op("Sub", x, x)) }

// reduce makes one value of each row.
func (g *graph) reduce(op, x string) string { return g.Node(op, []string{x}, onnx.AxesAttribute(1)) }
