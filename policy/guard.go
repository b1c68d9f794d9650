package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// longestGap is how many fallbacks in a row a policy's memory outlasts. After more it is stale, and starts afresh.
const longestGap = 10

// Guard is an [Actor] that says how unlike its log an observation is, can answer an unfamiliar one with a
// [Fallback], and can limit how fast the action changes. It allocates nothing, and belongs to one goroutine.
//
// An observation that gets the fallback never enters the policy's memory, and ends any chunk of actions.
type Guard struct {
	options GuardOptions
	values  []actionValue
	latest  *sight    // of one observation, where the caller stacks several
	typical []float32 // an observation in the middle of the log

	actor *Actor
	gauge *gauge // nil without a summary
	// standIn answers from held. It is the clone if that is the fallback, and otherwise the policy
	// once more, for when there is no last action or a mask forbids the fallback.
	standIn *Actor

	held    []float32 // the latest of each value that was finite and in its range
	before  []float32 // the actor's state before this step
	action  []float32 // the latest
	started bool      // there is one
	gap     int       // fallbacks in a row
}

// A Decision is a [Guard]'s answer.
type Decision struct {
	// Action is overwritten by the next call, and must not be changed.
	Action []float32
	// Novelty is at most 1 for a familiar observation: see [Summary]. It is infinite if a value
	// is not finite or an image's do not run from 0 to 255, and otherwise 0 if the policy has no summary.
	Novelty  float32
	Familiar bool
	// Outlier is the index of the observation's value that lies farthest out of its range, or -1 if none does.
	// For an image it is that of its first value.
	Outlier int
	// FellBack says that the action is the fallback's.
	FellBack bool
}

// NewGuard checks the policy and the options, and prepares for acting.
func (p *Policy) NewGuard(options GuardOptions) (*Guard, error) {
	actor, err := p.NewActor()
	if err != nil {
		return nil, err
	}
	if options, err = options.resolved(p); err != nil {
		return nil, err
	}
	g := &Guard{options: options, values: p.Action.values(), typical: p.typical(), actor: actor, gauge: newGauge(p), standIn: actor}
	g.latest = p.Observation.latest().sight()
	if options.Fallback == CloneFallback {
		if g.standIn, err = p.Clone.NewActor(); err != nil {
			return nil, err
		}
	}
	return g.Clone(), nil
}

// typical returns the log's mean observation, or the nearest to it that the policy knows. Its images are grey.
func (p *Policy) typical() []float32 {
	s := p.Observation.sight()
	numbers := make([]float32, s.numbers)
	switch frames := max(1, p.Observation.Frames); {
	case p.Normalizer.Shift != nil:
		numbers = p.Normalizer.Shift
	case p.Summary != nil:
		numbers = slices.Repeat(p.Summary.Middle[:s.numbers/frames], frames)
	}
	typical := slices.Repeat([]float32{brightest / 2}, s.size)
	for _, own := range s.stretches {
		own.fill(typical, numbers[own.framedAt:])
	}
	return typical
}

// Clone returns a guard at the start of an episode that shares g's weights. It may be called while g is in use.
func (g *Guard) Clone() *Guard {
	return &Guard{
		options: g.options, values: g.values, latest: g.latest, typical: g.typical,
		actor: g.actor.Clone(), gauge: g.gauge.clone(), standIn: g.standIn.Clone(),
		held: slices.Clone(g.typical), before: make([]float32, len(g.actor.state)), action: make([]float32, len(g.values)),
	}
}

// Reset starts an episode, which has no previous action.
func (g *Guard) Reset() {
	g.actor.Reset()
	g.standIn.Reset()
	copy(g.held, g.typical)
	g.started, g.gap = false, 0
}

// TakeOver starts an episode whose previous action is another controller's, which is still in force.
// The first action then changes from it within the limit, and [LastFallback] holds it.
func (g *Guard) TakeOver(inForce []float32) error {
	action, err := fixedAction(inForce, g.values)
	if err != nil {
		return fmt.Errorf("the action in force: %w", err)
	}
	g.Reset()
	copy(g.action, action)
	g.started = true
	return nil
}

// Hear is [Actor.Hear], also for an action that was the fallback's.
func (g *Guard) Hear(reward float64) error { return g.actor.Hear(reward) }

// Act is [Actor.Act] under the guard. NaN stands for a missing value.
func (g *Guard) Act(observation []float32) (Decision, error) {
	return g.SampleMasked(observation, nil, nil)
}

// SampleMasked is [Actor.SampleMasked] under the guard. A fallback obeys the mask too, and has no noise.
func (g *Guard) SampleMasked(observation []float32, mask []bool, rng *rand.Rand) (Decision, error) {
	if len(observation) != g.actor.sight.size {
		return Decision{}, g.actor.sight.check(observation)
	}
	mask, err := g.actor.obeyed(mask)
	if err != nil {
		return Decision{}, err
	}
	d, hasFallback := g.judge(observation), g.options.Fallback != NoFallback
	var action []float32
	if d.Familiar || !hasFallback {
		if action, err = g.tryPolicy(observation, mask, rng); err != nil && !hasFallback {
			return Decision{}, err
		}
	}
	if d.FellBack = action == nil; hasFallback {
		if action, err = g.orFallback(action, observation, mask); err != nil {
			return Decision{}, err
		}
	}
	d.Action = g.limited(action)
	return d, nil
}

func (g *Guard) judge(observation []float32) Decision {
	d := Decision{Outlier: -1}
	if !g.actor.sight.sound(observation) {
		d.Novelty = float32(math.Inf(1))
	} else if g.gauge != nil {
		d.Novelty, d.Outlier = g.gauge.novelty(observation)
	}
	d.Familiar = d.Novelty <= 1
	return d
}

// tryPolicy leaves the policy's memory as it was if the network fails.
func (g *Guard) tryPolicy(observation []float32, mask []bool, rng *rand.Rand) ([]float32, error) {
	copy(g.before, g.actor.state)
	if earned := g.actor.memory.earned; g.gap > longestGap {
		g.actor.Reset()
		earned.fill(g.actor.state, earned.of(g.before)) // The episode's rewards still count.
	}
	action, err := g.actor.SampleMasked(observation, mask, rng)
	if err != nil {
		copy(g.actor.state, g.before)
	}
	return action, err
}

// orFallback returns the policy's action or, if that is nil, the fallback's.
func (g *Guard) orFallback(action, observation []float32, mask []bool) ([]float32, error) {
	isClone := g.options.Fallback == CloneFallback
	if action != nil {
		g.gap = 0
		copy(g.held, observation)
		if isClone && len(g.standIn.state) > 0 { // Its history must be ready for the next fallback.
			_, _ = g.standIn.Act(observation)
		}
		return action, nil
	}
	g.gap++
	g.actor.skip()
	g.hold(observation)
	switch {
	case g.options.Fallback == FixedFallback && g.allows(mask, g.options.Fixed):
		return g.options.Fixed, nil
	case g.options.Fallback == LastFallback && g.started && g.allows(mask, g.action):
		return g.action, nil
	case !isClone:
		g.standIn.Reset()
	}
	action, err := g.standIn.SampleMasked(g.held, mask, nil)
	for i := range action { // A clone may have wider bounds.
		if v := g.values[i]; !v.discrete() && !v.whole {
			action[i] = min(max(action[i], v.low), v.high)
		}
	}
	return action, err
}

// skip notes a step at which another acted. That ends any chunk, and its reward will count.
func (a *Actor) skip() {
	for _, left := range a.memory.chunksLeft {
		clear(left.of(a.state))
	}
	a.startHearing()
}

// hold takes the values that can be trusted. Given a broken sensor's reading, a clone would go as wrong as the policy.
func (g *Guard) hold(observation []float32) {
	// Without a summary, a finite observation gets here only by making the network fail.
	if g.gauge == nil && g.actor.sight.sound(observation) {
		return
	}
	for at := 0; at < len(observation); at += g.latest.size {
		g.holdOne(g.held[at:], observation[at:][:g.latest.size])
	}
}

// holdOne takes an image whole or not at all.
func (g *Guard) holdOne(held, observation []float32) {
	var glimpse []float32
	if g.gauge != nil {
		glimpse = g.gauge.glimpse(observation)
	}
	inRange := func(first, count int) bool { return g.gauge == nil || g.gauge.inRange(glimpse, first, count) }
	for _, numbers := range g.latest.stretches {
		for i, value := range numbers.of(observation) {
			if finite(value) && inRange(numbers.framedAt+i, 1) {
				held[numbers.start+i] = value
			}
		}
	}
	first := g.latest.numbers
	for _, image := range g.latest.images {
		pixels, cells := image.of(observation), thumbnailOf(image).Bytes()
		if arePixels(pixels) && inRange(first, cells) {
			image.fill(held, pixels)
		}
		first += cells
	}
}

func (g *Guard) allows(mask []bool, action []float32) bool {
	for i, v := range g.values {
		if option, _ := v.choice.Index(action[i]); len(mask) > 0 && v.maskAt >= 0 && !mask[v.maskAt+option] {
			return false
		}
	}
	return true
}

// limited moves the latest action as far towards another as it may go.
func (g *Guard) limited(wanted []float32) []float32 {
	for i, value := range wanted {
		if limits := g.options.MaxChange; g.started && limits != nil {
			value = min(max(value, g.action[i]-limits[i]), g.action[i]+limits[i])
		}
		g.action[i] = value
	}
	g.started = true
	return g.action
}
