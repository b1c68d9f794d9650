package her

import (
	"math"
	"sort"

	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

const (
	// batchesAtOnce are drawn and relabelled together, so that FGI's F calls of the model serve many updates.
	batchesAtOnce  = 50
	branchesAtOnce = 1000
)

// Request implements [agent.Requester].
func (*Config) Request() replay.Request { return replay.Request{Episodes: true} }

func (l *learner) makeBuffers(s *torch.Scope) (err error) {
	c, run, horizon := &l.cfg, l.run, l.run.Task.MaxSteps
	// Goals are compared in the environment's units, so the buffers keep to those.
	raw := replay.Transform{Actions: run.Transform.Actions}
	if l.real, err = run.Replay("buffer_episodes", c.BufferEpisodes*horizon, raw); err != nil {
		return err
	}
	pool := replay.RingConfig{Request: c.Request(), Key: "hgg.pool", Capacity: c.HGG.Pool * horizon, ObsSize: run.ObsSize}
	imagined := replay.RingConfig{Key: "umpo.episodes", Capacity: c.UMPO.Episodes * c.UMPO.Length, ObsSize: run.ObsSize}
	if c.UseHGG {
		pool.Expected = run.Expected
	}
	if c.UseUMPO {
		imagined.Expected = min(run.Expected/int64(horizon)+1, int64(c.UMPO.Episodes)) * int64(c.UMPO.Branches*c.UMPO.Length)
	}
	if l.pool, err = replay.NewRing(s, pool, raw); err != nil {
		return err
	}
	if l.imagined, err = replay.NewRing(s, imagined, raw); err != nil {
		return err
	}

	count := batchesAtOnce
	if c.Round == "episode" {
		count = min(count, c.Updates)
	}
	l.batches, l.next = s.Zeros(count, c.BatchSize, 2*run.ObsSize+raw.Actions.Size()+1), torch.From(s, []int64{0})
	if c.UseFGI || c.UseUMPO {
		subject := dynamics.Subject{StateSize: run.ObsSize - l.task.Size, State: l.withoutGoal, Standardize: c.Model.Standardize}
		l.model, err = dynamics.NewEnsemble(s, run, c.Model.ModelConfig, subject)
	}
	return err
}

// prepare does the next piece of what the episodes that have ended call for: a fit, then branches.
// Then it sees that there is a batch.
func (l *learner) prepare(int64) (more bool, err error) {
	c, n := &l.cfg, &l.counts
	l.imagined.Flush()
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
		for left := c.UMPO.Branches; left > 0; left -= branchesAtOnce {
			l.scope.With(func(s *torch.Scope) { l.branch(l.hindsight(l.realRows(s, min(left, branchesAtOnce))).Obs, l.imagine) })
		}
		return true, nil
	case n.Left == 0:
		l.scope.With(l.drawBatches)
	}
	return false, nil
}

// realRows returns n, each a uniform step of an episode. Those are drawn by their energy or, while none has any, uniformly.
func (l *learner) realRows(s *torch.Scope, n int) torch.Tensor {
	var sums []float64
	total, rows := 0.0, make([]int64, n)
	l.energies = l.energies[len(l.energies)-l.real.Episodes():]
	for _, energy := range l.energies {
		total += float64(energy)
		sums = append(sums, total)
	}
	for k := range rows {
		episode := l.sampling.IntN(l.real.Episodes())
		if total > 0 {
			u := l.sampling.Float64() * total
			episode = sort.Search(len(sums)-1, func(i int) bool { return sums[i] > u })
		}
		first, length := l.real.Episode(episode)
		rows[k] = first + int64(l.sampling.IntN(length))
	}
	return torch.From(s, rows)
}

// drawBatches makes the next few. Imagined rows keep their goals.
func (l *learner) drawBatches(s *torch.Scope) {
	c, count := &l.cfg, l.batches.Shape()[0]
	logged, inferred := c.BatchSize, 0
	if c.UseUMPO && l.imagined.Len() > 0 {
		if logged = int(c.UMPO.RealShare * float64(c.BatchSize)); c.UMPO.RealShare > 0 {
			logged = max(1, logged)
		}
	}
	if c.UseFGI {
		inferred = int(math.Round(c.FGI.Share * float64(logged)))
	}
	filled := 0
	fill := func(share int, draw func(n int) replay.Batch) {
		if share > 0 {
			b := draw(count * share)
			rows := torch.Cat(1, b.Obs, b.NextObs, b.Action, l.reward(b.NextObs).Unsqueeze(1))
			l.batches.Narrow(1, filled, share).Set(rows.Reshape(count, share, -1))
			filled += share
		}
	}
	fill(inferred, func(n int) replay.Batch { return l.foresight(l.realRows(s, n), l.imagine) })
	fill(logged-inferred, func(n int) replay.Batch { return l.hindsight(l.realRows(s, n)) })
	fill(c.BatchSize-logged, func(n int) replay.Batch { return l.imagined.Sample(l.goalDraws, n) })
	l.counts.Left = int64(count)
}

// nextBatch unpacks the one that is due, with its observations standardised.
func (l *learner) nextBatch() replay.Batch {
	rows, size := l.batches.Rows(l.next).Squeeze(0), l.run.ObsSize
	return replay.Batch{
		Obs:     l.normalizer.Apply(rows.Narrow(1, 0, size)),
		NextObs: l.normalizer.Apply(rows.Narrow(1, size, size)),
		Action:  rows.Narrow(1, 2*size, l.run.Transform.Actions.Size()),
		Reward:  rows.Select(1, -1),
	}
}

// imagine is the learner's [dream].
func (l *learner) imagine(obs torch.Tensor) (action, next torch.Tensor) {
	l.scope.NoGrad(func() {
		state, at := l.withoutGoal(obs), l.task.Desired
		action = l.explore(obs, l.imagining)
		state, _, _ = l.model.Sample(l.model.Predict(state, action), state, l.imagining)
		next = torch.Cat(1, state.Narrow(1, 0, at), l.desired(obs), state.Narrow(1, at, l.run.ObsSize-l.task.Size-at))
	})
	return action, next
}

// absorb moves the normaliser by both observations of a batch of real rows.
func (l *learner) absorb(s *torch.Scope) {
	const rows = 256
	b := l.hindsight(l.realRows(s, rows))
	l.normalizer.Absorb(torch.Cat(0, b.Obs, b.NextObs), s.Full(1, 2*rows))
}
