package data

import (
	"slices"

	"github.com/forage-rl/forage/envs"
)

// Prepare is the way in for training: it loads files, and audits them against a task unless that is nil.
// Its error is [Load]'s, or that of the problems that stop training.
func Prepare(paths []string, options Options, task *envs.Spec) (*Dataset, error) {
	d, err := Load(paths, options)
	if err != nil {
		return nil, err
	}
	d = d.Audit(task)
	if err := d.Problems.Err(); err != nil {
		return nil, err
	}
	return d, nil
}

// A fix is the repair that the audit has for a problem.
type fix struct {
	cuts    bool // it changes the episodes' lengths, by which the other problems are judged
	apply   func(d *Dataset)
	message string // the problem's, once it is repaired
}

// Audit returns the dataset with the faults repaired that [Dataset.Check] has clear evidence of, and with
// what was repaired, noticed or stops training in its Problems. The original stays as it is.
// The rows and flags that were given to [New] are taken at their word.
func (d *Dataset) Audit(task *envs.Spec) *Dataset {
	const rounds = 4 // one repair can bring another fault to light
	mended := new(*d)
	for round := 0; ; round++ {
		problems := mended.Check(task)
		due := slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return p.fix == nil })
		if slices.ContainsFunc(due, func(p Problem) bool { return p.fix.cuts }) {
			due = slices.DeleteFunc(due, func(p Problem) bool { return !p.fix.cuts })
		}
		if len(due) == 0 || round == rounds {
			if mended.Problems = sorted(append(problems, mended.repairs...)); round > 0 {
				mended.finishRepairs(d)
			}
			return mended
		}
		if round == 0 {
			mended.Terminated, mended.Truncated, mended.Episodes = slices.Clone(d.Terminated), slices.Clone(d.Truncated), slices.Clone(d.Episodes)
		}
		for _, p := range due {
			p.fix.apply(mended)
			p.Message, p.fix = p.fix.message, nil
			p.repaired(p.Keep)
			mended.repairs = append(slices.Clip(mended.repairs), p)
		}
	}
}

// finishRepairs is finish for a dataset that still shares its values with the original.
func (d *Dataset) finishRepairs(original *Dataset) {
	if slices.ContainsFunc(d.Episodes, func(e Episode) bool { return !e.HasFinal }) {
		d.NextObservations = slices.Clone(d.NextObservations)
	}
	d.Sources = slices.Clone(d.Sources)
	d.finish()
	for i, before := range original.Sources {
		if s := &d.Sources[i]; s.Hash != before.Hash && s.ReadHash == "" {
			s.ReadHash = before.Hash
		}
	}
}

// last returns the problem that was reported last.
func (a *audit) last() *Problem { return &a.problems[len(a.problems)-1] }

// mend gives the last problem, whose message is only the finding, its repair. done says what that does.
func (a *audit) mend(done, keep string, f fix) {
	p := a.last()
	if f.message = p.Message + "; " + done; a.source.judged {
		p.fix, p.Keep = &f, keep
	}
	a.offer()
}

// offer ends the last problem's message with its remedy.
func (a *audit) offer() { a.last().Message += "; if so, set " + a.last().Remedy }

// cutAfter ends episodes with these rows, which are in order.
func cutAfter(rows []int) fix {
	return fix{cuts: true, apply: func(d *Dataset) {
		d.recut(func(_ Episode, row int) bool {
			_, found := slices.BinarySearch(rows, row)
			return found
		})
	}}
}

func asTimeoutsAt(rows []int) fix {
	return fix{apply: func(d *Dataset) {
		for _, row := range rows {
			d.Terminated[row], d.Truncated[row] = false, true
		}
	}}
}

func clipAt(rows []int, low, high []float32) fix {
	return fix{apply: func(d *Dataset) {
		d.Actions = slices.Clone(d.Actions)
		for _, row := range rows {
			action := rowOf(d.Actions, row, d.ActionSize)
			for j, x := range action {
				action[j] = min(max(x, low[j]), high[j])
			}
		}
	}}
}
