package selection

import (
	"math"
	"math/rand/v2"
	"slices"
)

// The values of the key starts.
const (
	AutoStarts  = "auto"
	FirstStarts = "first"
	AllStarts   = "all"
)

const (
	maxStarts = 4096
	// With fewer episodes than this, their first rows are too few to stand for the task.
	fewEpisodes = 20
	// An episode of so many horizons spends most of its time beyond the reach of its first row.
	longEpisode = 10
	// shortestHorizon keeps a low discount from making ordinary episodes long.
	shortestHorizon = 20
	// Rows that are so many horizons apart count as independent.
	blockHorizons = 5
)

// A start is an item whose value counts toward the estimate.
type start struct {
	item int
	stretch
}

// sample is the starts, and the bootstrap that all estimators share.
type sample struct {
	kind    string // FirstStarts or AllStarts
	starts  []start
	blockOf []int32   // for each item
	weights []float32 // [blocks,fits], as in the Bayesian bootstrap
	fits    int
}

func (c *Config) horizon() float64 { return 1 / (1 - c.Discount) }

func (c *Config) newSample(l *log) *sample {
	stretches := l.stretches()
	s := &sample{kind: c.startsKind(stretches), fits: c.Fits}
	blockLength := math.MaxInt
	if s.kind == AllStarts {
		blockLength = max(1, min(int(blockHorizons*c.horizon()), len(l.rows)/fewEpisodes))
	}
	var firsts []start
	block, began := int32(-1), 0
	for _, episode := range stretches {
		if !episode.continues || block < 0 {
			firsts, block, began = append(firsts, start{episode.first, episode}), block+1, episode.first
		}
		for item := episode.first; item < episode.end; item++ {
			if item-began == blockLength {
				block, began = block+1, item
			}
			s.blockOf = append(s.blockOf, block)
		}
	}

	if s.kind == FirstStarts {
		for _, i := range spread(len(firsts), maxStarts) {
			s.starts = append(s.starts, firsts[i])
		}
	} else {
		for _, item := range spread(len(l.rows), maxStarts) {
			for item >= stretches[0].end {
				stretches = stretches[1:]
			}
			s.starts = append(s.starts, start{item, stretches[0]})
		}
	}

	rng := rand.New(rand.NewPCG(uint64(c.Seed), 0))
	s.weights = make([]float32, int(block+1)*c.Fits)
	for i := range s.weights {
		s.weights[i] = float32(rng.ExpFloat64())
	}
	return s
}

// startsKind takes a log for a continuing one if its episodes are few, or long beside the horizon.
func (c *Config) startsKind(stretches []stretch) string {
	if c.Starts != AutoStarts {
		return c.Starts
	}
	episodes := slices.DeleteFunc(slices.Clone(stretches), func(s stretch) bool { return s.continues })
	items := stretches[len(stretches)-1].end
	if len(episodes) < fewEpisodes || float64(items) > longEpisode*max(c.horizon(), shortestHorizon)*float64(len(episodes)) {
		return AllStarts
	}
	return FirstStarts
}

// means returns each fit's weighted mean of its values, [fits,starts].
func (s *sample) means(starts []start, values []float64) []float64 {
	means := make([]float64, s.fits)
	for fit := range means {
		total := 0.0
		for i, start := range starts {
			weight := float64(s.weights[int(s.blockOf[start.item])*s.fits+fit])
			means[fit] += weight * values[fit*len(starts)+i]
			total += weight
		}
		means[fit] /= total
	}
	return means
}
