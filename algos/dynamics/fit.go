package dynamics

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// fitter is the state of a fit, which goes on a piece at a time so that a run can stop within it.
// Its random numbers are hashes of the counters, so it needs no generator.
type fitter struct {
	progress struct {
		Fits         int64 // finished
		Rows         int64 // of the buffer when this fit began; 0 between fits
		Epoch, Batch int64
		Stale        int64 // epochs since a member last improved
	}
	best   torch.Tensor // each member's weights at its lowest held-out error
	errors []float64    // those errors

	scope *torch.Scope
	rows  torch.Tensor // of the next batch
	step  *torch.Step
}

func (m *Ensemble) newFitter(s *torch.Scope) fitter {
	rows := s.Make(func(s *torch.Scope) torch.Tensor { return s.Zeros(m.cfg.Members * m.cfg.BatchSize).To(torch.Int64) })
	return fitter{
		scope: s, rows: rows, errors: make([]float64, m.cfg.Members),
		best: s.Make(func(*torch.Scope) torch.Tensor { return m.weights().Clone() }),
		step: s.Step("model", func(*torch.Scope) { m.learn(m.transitions(rows)) }),
	}
}

const (
	// minBatches keeps early stopping from judging a small buffer after a handful of updates.
	minBatches     = 50
	batchesAtATime = 100
	minImprovement = 0.01
	// An input whose standard deviation is below leastSpread counts as constant, and keeps its units.
	leastSpread, minVariance = 1e-5, 1e-12
)

// holdout picks one row from every stride-th block of five. As a buffer grows, the stride doubles,
// so a row that the model has trained on is never held out later, until the buffer wraps round.
type holdout struct{ blocks, stride int64 }

func newHoldout(rows int64, most int) holdout {
	h := holdout{blocks: rows / 5, stride: 1}
	for (h.blocks+h.stride-1)/h.stride > int64(most) {
		h.stride *= 2
	}
	return h
}

func (holdout) rowIn(block int64) int64 {
	return 5*block + int64(envs.EpisodeSeed(0, 0, uint64(block))%5)
}

func (h holdout) has(row int64) bool {
	block := row / 5
	return block < h.blocks && block%h.stride == 0 && h.rowIn(block) == row
}

func (h holdout) rows() (rows []int64) {
	for block := int64(0); block < h.blocks; block += h.stride {
		rows = append(rows, h.rowIn(block))
	}
	if rows == nil {
		return []int64{0} // too few to spare any
	}
	return rows
}

// Fit does the next piece of a fit to the run's real transitions, which it begins if none is under
// way. A later fit starts from the weights of the last. When there is no more, each member has its
// best weights and the elites are chosen.
func (m *Ensemble) Fit() (more bool, err error) {
	m.scope.With(func(s *torch.Scope) {
		p := &m.progress
		if p.Rows == 0 {
			m.begin(s)
		}
		held := newHoldout(p.Rows, m.cfg.Holdout)
		batches := m.batches()
		for end := min(batches, p.Batch+batchesAtATime); p.Batch < end; p.Batch++ {
			s.With(func(s *torch.Scope) { m.rows.Set(torch.From(s, m.drawRows(held))) })
			m.step.Run()
		}
		if more = true; p.Batch == batches {
			more, err = m.endEpoch(s, held)
		}
	})
	return more, err
}

func (m *Ensemble) batches() int64 { return max(minBatches, m.progress.Rows/int64(m.cfg.BatchSize)) }

// describeFit says how far the fit under way has come.
func (m *Ensemble) describeFit() string {
	p := m.progress
	text := fmt.Sprintf("fitting the model, epoch %d (%d%%)", p.Epoch+1, 100*p.Batch/m.batches())
	if p.Epoch > 0 {
		text += fmt.Sprintf(", held-out error %.4g", m.holdoutError())
	}
	return text
}

func (m *Ensemble) begin(s *torch.Scope) {
	const rowsAtATime = 1 << 16
	buffer, p := m.run.Buffer(), &m.progress
	p.Rows, p.Epoch, p.Batch, p.Stale = int64(buffer.Len()), 0, 0, 0
	for i := range m.errors {
		m.errors[i] = math.Inf(1)
	}
	m.inputs.Forget()
	squares := s.Zeros(m.subject.StateSize)
	all := s.Arange(buffer.Len()).To(torch.Int64)
	for at := 0; at < buffer.Len(); at += rowsAtATime {
		s.With(func(s *torch.Scope) {
			n := min(rowsAtATime, buffer.Len()-at)
			b := m.transitions(all.Narrow(0, at, n))
			m.inputs.Absorb(torch.Cat(1, b.Obs, b.Action), s.Full(1, n))
			if m.subject.Standardize {
				squares.Set(squares.Add(b.NextObs.Sub(b.Obs).Square().Sum(0)))
			}
		})
	}
	if m.subject.Standardize { // A constant value's scale is tiny, so that it stays as it is.
		m.outputScale.Set(squares.Times(1 / float64(buffer.Len())).AtLeast(minVariance).Sqrt())
	}
	scale := m.inputs.Scale
	scale.Set(scale.Where(scale.Above(leastSpread), s.Full(1)))
}

// drawRows returns a batch for each member, from its own bootstrap resample of the training rows.
// Item j of a resample is a hash of the member and j, so no table of them is kept.
func (m *Ensemble) drawRows(held holdout) []int64 {
	p := &m.progress
	fit := uint64(torch.SeedFor(m.seed, fmt.Sprint("model fit ", p.Fits)))
	rng, rows := rand.New(rand.NewPCG(fit, uint64(p.Epoch<<32|p.Batch))), make([]int64, 0, m.rows.Len())
	var item rand.PCG
	for member := range m.cfg.Members {
		for len(rows) < (member+1)*m.cfg.BatchSize {
			item.Seed(fit+uint64(member), rng.Uint64N(uint64(p.Rows)))
			row := int64(item.Uint64() % uint64(p.Rows))
			for held.has(row) {
				row = int64(item.Uint64() % uint64(p.Rows))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// heldOutErrors returns each member's mean squared error, plus that of its chance of termination. It also returns each
// member's largest unexplained share of a value's variance, which is infinite if the held-out rows never vary in one.
func (m *Ensemble) heldOutErrors(s *torch.Scope, held holdout) (errors, unexplained []float32) {
	s.NoGrad(func() {
		b := m.transitions(torch.From(s, held.rows()))
		p := m.Predict(b.Obs, b.Action)
		predicted := p.Mean
		target, known := m.targets(b)
		if m.subject.Ends {
			ended := b.Terminated.Unsqueeze(1)
			predicted, target, known = torch.Cat(2, predicted, p.EndLogit.Sigmoid().Unsqueeze(2)), torch.Cat(1, target, ended), torch.Cat(1, known, ended.OnesLike())
		}
		missed := predicted.Sub(target).Square().Mul(known).Sum(1) // [E,D]
		spread := target.Sub(target.Mul(known).Sum(0).Div(known.Sum(0))).Square().Mul(known).Sum(0)
		errors = missed.Sum(1).Div(known.Narrow(1, 0, m.predicted).Sum()).Floats()
		unexplained = missed.Div(spread).Max(1).Floats()
	})
	return errors, unexplained
}

func (m *Ensemble) endEpoch(s *torch.Scope, held holdout) (more bool, err error) {
	p := &m.progress
	p.Epoch, p.Batch, p.Stale = p.Epoch+1, 0, p.Stale+1
	errors, unexplained := m.heldOutErrors(s, held)
	for member, now := range errors {
		if math.IsNaN(float64(now)) || math.IsInf(float64(now), 0) {
			return false, fmt.Errorf("the model's error became %v in epoch %d; try a lower model.learning_rate, or leave reward.scale unset", now, p.Epoch)
		}
		if float64(now) < (1-minImprovement)*m.errors[member] {
			m.errors[member], p.Stale = float64(now), 0
			m.best.Select(0, member).Set(m.weights().Select(0, member))
		}
	}
	enough := slices.DeleteFunc(unexplained, func(share float32) bool { return !(float64(share) < m.cfg.Tolerance) })
	if len(enough) < m.cfg.Elites && p.Stale < m.cfg.Patience && p.Epoch != m.cfg.MaxEpochs {
		return true, nil
	}
	m.weights().Set(m.best)
	m.elites.Set(torch.From(s, m.ranked()[:m.cfg.Elites]))
	p.Fits, p.Rows = p.Fits+1, 0
	return false, nil
}

func (m *Ensemble) ranked() (members []int64) {
	for member := range m.errors {
		members = append(members, int64(member))
	}
	slices.SortStableFunc(members, func(a, b int64) int { return cmp.Compare(m.errors[a], m.errors[b]) })
	return members
}

// holdoutError returns the elites' mean squared error on the held-out rows, as of the last epoch.
func (m *Ensemble) holdoutError() (mean float64) {
	for _, member := range m.ranked()[:m.cfg.Elites] {
		mean += m.errors[member] / float64(m.cfg.Elites)
	}
	return mean
}

// Figures returns that error under its name in the log, unless no fit has ended or one is under way.
func (m *Ensemble) Figures() map[string]float64 {
	if p := m.progress; p.Fits == 0 || p.Rows != 0 {
		return map[string]float64{}
	}
	return map[string]float64{"model/holdout_error": m.holdoutError()}
}
