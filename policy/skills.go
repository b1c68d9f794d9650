package policy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Skills is the upper level of a two-level policy. Every Steps steps it chooses a skill, which is Size
// numbers in [-1, 1], from the normalised observation. The policy's [JoinSkill] layer takes that in.
type Skills struct {
	Size   int     `json:"size"`
	Steps  int     `json:"steps"`
	Layers []Layer `json:"layers"`
	Head   Head    `json:"head"`
}

// Chooser returns the upper level of a two-level policy by itself, with skills as its actions. It shares p's weights.
func (p *Policy) Chooser() *Policy {
	s := p.Skills
	return &Policy{
		Observation: p.Observation, Normalizer: p.Normalizer, Layers: s.Layers, Head: s.Head,
		Action: ActionSpace{Low: slices.Repeat([]float32{-1}, s.Size), High: slices.Repeat([]float32{1}, s.Size)},
	}
}

// validateSkills needs layers that fit together.
func (p *Policy) validateSkills() error {
	joins, joined := 0, 0
	for _, l := range p.Layers {
		if l.Kind == JoinSkill {
			joins, joined = joins+1, l.Out-l.In
		}
	}
	switch s := p.Skills; {
	case s == nil && joins == 0:
		return nil
	case s == nil || joins != 1 || joined != s.Size:
		return errors.New("exactly one layer must take in a skill of their size")
	case s.Steps < 1 || s.Steps > maxWidth:
		return fmt.Errorf("each lasts %d steps", s.Steps)
	}
	return p.Chooser().Validate()
}

// renewSkill chooses the next skill if the last one is over.
func (a *Actor) renewSkill(observation []float32, rng *rand.Rand) error {
	if a.chooser != nil && a.left == 0 {
		skill, err := a.chooser.Sample(observation, rng)
		if err != nil {
			return err
		}
		a.Follow(skill)
	}
	a.left = max(0, a.left-1)
	return nil
}

// Follow makes a two-level policy take its next [Skills].Steps actions under a skill that was chosen elsewhere.
func (a *Actor) Follow(skill []float32) {
	copy(a.skill, skill)
	a.left = a.skillSteps
}

// Skill returns the present skill of a two-level policy, and of any other nothing. The actor overwrites it.
func (a *Actor) Skill() []float32 { return a.skill }
