package doctor

import (
	"errors"
	"slices"

	"github.com/forage-rl/forage/torch"
)

const (
	largeCase  = "large tensors"
	largeCheck = "replays with tensors over 8 MiB match plain calls"

	largeRows, largeColumns = 300_000, 8 // 9.6 MB of float32
	largeBatch              = 256
	largeCalls              = 12 // to warm up, to capture, for the replays that check themselves, and some more
)

// checkLarge covers what the algorithms' tiny task does not: a GPU orders work on large tensors by other rules.
// A step that falls back to one chain gives the right numbers, so its warning fails the check.
func checkLarge(device torch.Device) error {
	var problems []error
	run := func(plain bool) (end []float32) {
		options := torch.Options{Device: device, NoGraphs: plain, Threads: 1}
		options.Warn = func(message string) { problems = append(problems, errors.New(message)) }
		err := torch.RunWith(options, func(s *torch.Scope) { end = runLarge(s) })
		problems = append(problems, err)
		return end
	}
	if !slices.Equal(run(true), run(false)) {
		problems = append(problems, errors.New("the results differ"))
	}
	return errors.Join(problems...)
}

// runLarge takes turns with a step that only reads a large tensor, and one that makes, frees and overwrites them.
func runLarge(s *torch.Scope) []float32 {
	g := s.Generator(0)
	dataset, buffer := g.Normal(largeRows, largeColumns), s.Zeros(largeRows, largeColumns)
	count := s.Full(largeRows).To(torch.Int64)
	a, b := s.Zeros(largeColumns), s.Zeros(largeColumns)
	learn := func(weights, table torch.Tensor) {
		batch := g.DrawRows(largeBatch, count, torch.Column{Table: table})[0]
		weights.Set(batch.Add(weights).Tanh().Mean(0))
	}
	reading := s.Step("large dataset", func(*torch.Scope) {
		learn(a, dataset)
		learn(b, dataset)
	})
	writing := s.Step("large buffer", func(s *torch.Scope) {
		learn(a, buffer)
		s.With(func(*torch.Scope) { buffer.Set(dataset.Mul(a).Add(buffer)) })
		s.With(func(*torch.Scope) { b.Set(dataset.Add(b).Square().Mean(0).Tanh()) })
		learn(b, buffer)
	})
	for range largeCalls {
		reading.Run()
		writing.Run()
	}
	return slices.Concat(a.Floats(), b.Floats(), buffer.Floats())
}
