package skimo

import (
	"fmt"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// Request implements [agent.Requester].
func (*Config) Request() replay.Request { return replay.Request{Episodes: true} }

func (l *learner) keep(episode []replay.Transition) {
	if l.longest = max(l.longest, int64(len(episode))); len(episode) < l.cfg.Window {
		return
	}
	for _, skill := range episode {
		l.buffer.Add(0, skill)
		l.prizes.add(skill)
	}
	l.buffer.Flush()
}

// checkWindows says why none can be drawn, or returns nil.
func (l *learner) checkWindows() error {
	switch {
	case l.buffer.Episodes() > 0:
		return nil
	case l.buffer.Len() > 0:
		return fmt.Errorf("buffer_size is %d, but an episode has up to %d skills; raise it", l.cfg.BufferSize, l.longest)
	}
	return fmt.Errorf("a window is %d skills, but the longest episode so far has %d; lower window, or raise learning_starts", l.cfg.Window, l.longest)
}

// chooseStarts takes each from a uniform episode. As in SkiMo, an episode's last window is the likeliest.
func (l *learner) chooseStarts() {
	starts := make([]int64, l.cfg.BatchSize)
	for i := range starts {
		first, length := l.buffer.Episode(l.sampling.IntN(l.buffer.Episodes()))
		starts[i] = first + int64(min(l.sampling.IntN(length), length-l.cfg.Window))
	}
	l.scope.With(func(s *torch.Scope) { l.starts.Set(torch.From(s, starts)) })
}

// windows are B runs of N skills. The observations are [N+1,B,O], the skills [N,B,Z], and the rest [N·B].
type windows struct{ obs, skills, reward, terminated torch.Tensor }

func (l *learner) windows(s *torch.Scope) windows {
	n, size := l.cfg.Window, l.cfg.BatchSize
	b := l.buffer.Rows(l.buffer.Ahead(l.starts, s.Arange(n).Unsqueeze(1)))
	obs := torch.Cat(0, b.Obs.Narrow(0, 0, size), b.NextObs)
	return windows{obs.Reshape(n+1, size, -1), b.Action.Reshape(n, size, -1), b.Reward, b.Terminated}
}
