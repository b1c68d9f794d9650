package selection

import (
	"context"
	"math"
	"slices"

	"github.com/forage-rl/forage/experiment/stats"
	"github.com/forage-rl/forage/torch"
)

var historyLengths = []int{1, 2, 4, 8}

const (
	// maxInputs keeps a wide observation from being stacked, which a small network could not use.
	maxInputs = 80
	// Every fifth stretch of so many items is held out.
	heldLength, heldEvery = 64, 5
	// Once all but this share of an outcome's variance is predicted, a better prediction counts for little.
	errorFloor = 0.03
	// A longer history must lower the error of some outcome to this share, and not raise them on the whole.
	worthwhile = 0.8
)

// chooseHistory returns how many frames it takes to predict held-out steps of the log.
func (j *Judge) chooseHistory(ctx context.Context) (int, error) {
	blockOf := make([]int32, len(j.log.rows))
	var held []int
	for item := range blockOf {
		if item/heldLength%heldEvery == heldEvery-1 {
			blockOf[item], held = 1, append(held, item)
		}
	}
	var lengths []int
	for _, frames := range historyLengths {
		if frames == 1 || frames*(j.log.ObservationSize+j.log.actionWidth()) <= maxInputs && frames < len(blockOf)/len(j.log.Episodes) {
			lengths = append(lengths, frames)
		}
	}
	if len(held) == 0 || len(lengths) == 1 {
		return 1, nil
	}

	checked := spread(len(held), checkedItems)
	for i, at := range checked {
		checked[i] = held[at]
	}
	errors := make([][]float64, len(lengths))
	err := j.each(ctx, len(lengths), func(s *torch.Scope, i int) error {
		fit, err := j.fitModel(ctx, s, j.view(lengths[i]), []float32{1, 0}, 1, blockOf, j.config.historySteps())
		if err != nil {
			return err
		}
		_, missed, _ := fit.errors(items(s, fit.store, checked))
		errors[i] = widen(missed.Detach().Square().Mean(0, 1).Plus(errorFloor).Log())
		return nil
	})
	if err != nil {
		return 0, err
	}
	best := 0
	for i := range lengths {
		changes := minus(errors[i], errors[best])
		if mean, _ := stats.MeanStd(changes); mean < 0 && slices.Min(changes) < math.Log(worthwhile) {
			best = i
		}
	}
	return lengths[best], nil
}

func (c *Config) historySteps() int64 { return max(1, c.Steps/3) }
