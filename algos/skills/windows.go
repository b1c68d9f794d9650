package skills

import (
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// window is B stretches of N skills of H steps.
type window struct {
	obs, actions torch.Tensor // [H,N·B,·], so that each column is a skill
	ends         torch.Tensor // [N+1,B,O]: the states between skills
}

// windows draws them on the device: a uniform episode among those long enough, and then a uniform start.
type windows struct {
	buffer          *replay.Buffer
	firsts, choices torch.Tensor // of each episode: its first row in the buffer, and its number of starts
	offsets         torch.Tensor // [H·N+N+1,1]
	episodes        int64
	skills, steps   int
}

func (l *learner) makeWindows(s *torch.Scope) (err error) {
	c, run := &l.cfg, l.run
	if l.train = newWindows(s, run.Buffer(), run.Data, c.Window, c.SkillHorizon); run.HeldOut == nil {
		return nil
	}
	if _, err := c.Choose(run.HeldOut); err != nil {
		return fmt.Errorf("among the held-out episodes of %w", err)
	}
	buffer, err := replay.NewDemonstrations(s, run.HeldOut, run.Transform)
	if err == nil {
		l.heldOut = newWindows(s, buffer, run.HeldOut, c.Window, c.SkillHorizon)
	}
	return err
}

func newWindows(s *torch.Scope, buffer *replay.Buffer, d *data.Dataset, skills, steps int) *windows {
	var firsts, choices, offsets []int64
	next := 0
	for _, episode := range d.Episodes {
		if starts := episode.Len() - skills*steps; starts > 0 {
			firsts, choices = append(firsts, int64(next)), append(choices, int64(starts))
		}
		next += episode.Len()
	}
	for i := range steps * skills {
		offsets = append(offsets, int64(i%skills*steps+i/skills))
	}
	for i := range skills + 1 {
		offsets = append(offsets, int64(i*steps))
	}
	return &windows{buffer, torch.From(s, firsts), torch.From(s, choices), torch.From(s, offsets, len(offsets), 1), int64(len(firsts)), skills, steps}
}

func (w *windows) draw(g *torch.Generator, n int) window {
	episodes := g.Ints(w.episodes, n)
	starts := w.firsts.Rows(episodes).Add(g.Ints(1<<62, n).Remainder(w.choices.Rows(episodes)))
	b, inside := w.buffer.Rows(w.offsets.Add(starts).Reshape(-1)), w.steps*w.skills*n
	return window{
		obs: b.Obs.Narrow(0, 0, inside).Reshape(w.steps, w.skills*n, -1), actions: b.Action.Narrow(0, 0, inside).Reshape(w.steps, w.skills*n, -1),
		ends: b.Obs.Narrow(0, inside, (w.skills+1)*n).Reshape(w.skills+1, n, -1),
	}
}
