package skills

import (
	"fmt"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// window is B stretches of N skills of H steps.
type window struct {
	obs, actions torch.Tensor // [H,N·B,·], so that each column is a skill
	ends         torch.Tensor // [N+1,B,O]: the states between skills
}

// windows draws one from a store: a uniform episode among those long enough, and then a uniform start.
type windows func(g *torch.Generator, n int) window

// Request implements [agent.Requester].
func (*Config) Request() replay.Request { return replay.Request{Episodes: true} }

func (l *learner) makeWindows(s *torch.Scope) error {
	if l.train = l.windowsOf(s, l.run.Buffer()); l.run.HeldOut == nil {
		return nil
	}
	if _, err := l.cfg.Choose(l.run.HeldOut); err != nil {
		return fmt.Errorf("among the held-out episodes of %w", err)
	}
	l.heldOut = l.windowsOf(s, l.run.HeldOutBuffer())
	return nil
}

func (l *learner) windowsOf(s *torch.Scope, store *replay.Store) windows {
	skills, steps := l.cfg.Window, l.cfg.SkillHorizon
	var firsts, choices []int64
	for i := range store.Episodes() {
		if first, length := store.Episode(i); length > skills*steps {
			firsts, choices = append(firsts, first), append(choices, int64(length-skills*steps))
		}
	}
	first, choice := torch.From(s, firsts), torch.From(s, choices)
	inside := s.Make(func(s *torch.Scope) torch.Tensor {
		return s.Arange(skills*steps).Reshape(skills, steps).Transpose(0, 1).Reshape(-1, 1)
	})
	ends := s.Make(func(s *torch.Scope) torch.Tensor { return s.Arange(skills + 1).Mul(s.Int(int64(steps))).Unsqueeze(1) })
	return func(g *torch.Generator, n int) window {
		episodes := g.Ints(int64(len(firsts)), n)
		starts := first.Rows(episodes).Add(g.Ints(1<<62, n).Remainder(choice.Rows(episodes)))
		b := store.Rows(store.Ahead(starts, inside))
		return window{
			obs: b.Obs.Reshape(steps, skills*n, -1), actions: b.Action.Reshape(steps, skills*n, -1),
			ends: store.Rows(store.Ahead(starts, ends)).Obs.Reshape(skills+1, n, -1),
		}
	}
}
