package her

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/internal/hindsight"
	"github.com/forage-rl/forage/torch"
)

// batchesAtOnce are drawn and relabelled together, so that FGI's F calls of the model serve many updates.
const batchesAtOnce = 50

func (l *learner) makeBuffers(s *torch.Scope) (err error) {
	c, branches := &l.cfg, l.shape
	branches.Horizon = c.UMPO.Length
	l.real, l.imagined = hindsight.NewEpisodes(l.shape, c.BufferEpisodes), hindsight.NewEpisodes(branches, c.UMPO.Episodes)
	count := batchesAtOnce
	if c.Round == "episode" {
		count = min(count, c.Updates)
	}
	l.batches = s.Zeros(count, c.BatchSize, 2*l.shape.ObsSize+l.shape.ActionSize+1)
	l.next = s.Make(func(s *torch.Scope) torch.Tensor { return s.Zeros(1).To(torch.Int64) })
	if !c.UseFGI && !c.UseUMPO {
		return nil
	}
	if l.transitions, err = l.run.Replay(min(1_000_000, c.BufferEpisodes*l.shape.Horizon)); err != nil {
		return err
	}
	l.model, err = dynamics.NewEnsemble(s, l.run, c.Model.ModelConfig, dynamics.Subject{StateSize: l.shape.ObsSize - l.shape.Size, State: l.withoutGoal})
	return err
}

func (l *learner) withoutGoal(obs torch.Tensor) torch.Tensor {
	end := l.shape.Desired + l.shape.Size
	return torch.Cat(1, obs.Narrow(1, 0, l.shape.Desired), obs.Narrow(1, end, l.shape.ObsSize-end))
}

// prepare does the next piece of what the episodes that have ended call for: a fit, then branches.
// Then it sees that there is a batch.
func (l *learner) prepare(int64) (more bool, err error) {
	c, n := &l.cfg, &l.counts
	switch {
	case l.model != nil && (n.FittedAt == 0 || n.Episodes-n.FittedAt >= c.Model.Every):
		if more, err = l.model.Fit(); !more {
			n.FittedAt = n.Episodes
		}
		return true, err
	case c.UseUMPO && n.Branched < n.Episodes:
		if n.Branched++; l.imagined.Len() == 0 {
			n.Branched = n.Episodes // the warm-up's episodes get none
		}
		for from := range slices.Chunk(l.drawWithHER(c.UMPO.Branches), 1000) {
			l.imagined.Branch(from, l.imagine)
		}
		return true, nil
	case n.Left == 0:
		l.drawBatches()
	}
	return false, nil
}

func (l *learner) drawWithHER(n int) []hindsight.Step {
	steps := l.real.Draw(l.sampling, n)
	hindsight.HER(l.cfg.HER).Relabel(l.sampling, steps)
	return steps
}

// drawBatches makes the next few. Imagined rows keep their goals.
func (l *learner) drawBatches() {
	c, shape := &l.cfg, l.batches.Shape()
	count, logged, inferred := shape[0], c.BatchSize, 0
	var imagined []hindsight.Step
	if c.UseUMPO && l.imagined.Len() > 0 {
		if logged = int(c.UMPO.RealShare * float64(c.BatchSize)); c.UMPO.RealShare > 0 {
			logged = max(1, logged)
		}
		imagined = l.imagined.Draw(l.sampling, count*(c.BatchSize-logged))
	}
	if c.UseFGI {
		inferred = int(math.Round(c.FGI.Share * float64(logged)))
	}
	foreseen := l.real.Draw(l.sampling, count*inferred)
	hindsight.FGI(c.FGI).Relabel(l.sampling, foreseen, l.imagine)

	rows, kinds := make([]float32, 0, l.batches.Len()), [][]hindsight.Step{foreseen, l.drawWithHER(count * (logged - inferred)), imagined}
	for batch := range count {
		for _, steps := range kinds {
			for _, s := range steps[batch*len(steps)/count : (batch+1)*len(steps)/count] {
				rows = s.AppendRow(rows)
			}
		}
	}
	l.scope.With(func(s *torch.Scope) { l.batches.Set(s.Floats(rows, shape...)) })
	l.counts.Left = int64(count)
}

// imagine implements [hindsight.Imagine].
func (l *learner) imagine(rows []float32) (actions, next []float32) {
	l.scope.With(func(s *torch.Scope) {
		s.NoGrad(func() {
			obs, at := s.Floats(rows, len(rows)/l.shape.ObsSize, l.shape.ObsSize), l.shape.Desired
			action, state := l.explore(obs, l.imagining), l.withoutGoal(obs)
			state, _, _ = l.model.Sample(l.model.Predict(state, action), state, l.imagining)
			after := torch.Cat(1, state.Narrow(1, 0, at), obs.Narrow(1, at, l.shape.Size), state.Narrow(1, at, l.shape.ObsSize-l.shape.Size-at))
			actions, next = action.Floats(), after.Floats()
		})
	})
	return actions, next
}

// absorb moves the normaliser by both observations of a batch of real rows.
func (l *learner) absorb() {
	const rows = 256
	var obs []float32
	for _, s := range l.drawWithHER(rows) {
		obs = s.AppendObs(s.AppendObs(obs, s.T), s.T+1)
	}
	l.scope.With(func(s *torch.Scope) { l.moments.Absorb(s.Floats(obs, 2*rows, l.shape.ObsSize), s.Full(1, 2*rows)) })
}
