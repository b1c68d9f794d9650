// Package halving spends a budget on the candidates that look best, by successive halving (Jamieson and
// Talwalkar, arXiv:1502.07943). All candidates train a little, the best share of them trains further,
// and so on until the last round, in which those that are left reach their full length.
//
// The package knows candidates only by number, and leaves training and judging to the caller. It keeps no
// state, and the same scores always give the same rounds. So a caller that stores its scores continues after
// a kill by calling [Schedule.Run] again, and one that waits for a cluster returns an error until they are in.
package halving

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// Schedule is the shape of a search. One round is a plain comparison, with nothing stopped early.
type Schedule struct {
	Rounds int
	// One in Factor of a round's candidates goes on to the next, which is Factor times as long.
	Factor int
}

// Steps returns the total that a candidate has after a round, counted from 0, if it has full after the last.
func (s Schedule) Steps(round int, full int64) int64 {
	steps := full
	for range s.Rounds - 1 - round {
		steps /= int64(s.Factor)
	}
	return min(full, max(1, steps))
}

// Play trains some candidates to the end of a round, and returns a score for each. Higher is better.
// NaN drops a candidate, as when it has diverged. +Inf lets one go on that cannot be judged in this
// round, without taking another's place.
type Play func(ctx context.Context, round int, candidates []int) (scores []float64, err error)

// Round is who played, by rising number, and what they scored.
type Round struct {
	Candidates []int
	Scores     []float64
}

// Result is the rounds that were played to their end.
type Result struct {
	Rounds []Round
	// Winner is the first of the best in the last round. It is -1 if that was not played, or if all were dropped.
	Winner int
}

// Run plays the rounds for the candidates 0 to count-1. An error of play ends it, and is returned with the result so far.
func (s Schedule) Run(ctx context.Context, count int, play Play) (Result, error) {
	result := Result{Winner: -1}
	if s.Rounds < 1 || s.Rounds > 1 && s.Factor < 2 {
		return result, fmt.Errorf("halving needs a round, and for several a factor of at least 2, not %+v", s)
	}
	var alive []int
	for candidate := range count {
		alive = append(alive, candidate)
	}
	for number := 0; number < s.Rounds && len(alive) > 0; number++ {
		scores, err := play(ctx, number, slices.Clone(alive))
		if err != nil {
			return result, err
		}
		if len(scores) != len(alive) {
			return result, fmt.Errorf("round %d has %d candidates, but got %d scores", number, len(alive), len(scores))
		}
		round := Round{alive, scores}
		result.Rounds = append(result.Rounds, round)
		if number == s.Rounds-1 {
			result.Winner = round.best()
		} else {
			alive = round.promoted(s.Factor)
		}
	}
	return result, nil
}

// promoted returns the best share, rounded up. Those that tie with its last go on too: where rewards are
// sparse, all may score the same at first.
func (r Round) promoted(factor int) (next []int) {
	judged := slices.DeleteFunc(slices.Clone(r.Scores), func(score float64) bool { return math.IsInf(score, 1) })
	slices.Sort(judged) // NaN comes first.
	cut := math.Inf(1)
	if places := (len(judged) + factor - 1) / factor; places > 0 {
		cut = judged[len(judged)-places]
	}
	for i, score := range r.Scores {
		if !math.IsNaN(score) && cmp.Compare(score, cut) >= 0 {
			next = append(next, r.Candidates[i])
		}
	}
	return next
}

func (r Round) best() int {
	top := slices.MaxFunc(r.Scores, cmp.Compare)
	if math.IsNaN(top) {
		return -1
	}
	return r.Candidates[slices.Index(r.Scores, top)]
}
