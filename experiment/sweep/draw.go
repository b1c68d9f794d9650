package sweep

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
)

const (
	// drawnDigits keeps names short, and still tells a hundred values or more apart.
	drawnDigits = 3
	// maxRepeats is how many draws in a row may repeat earlier trials before the space counts as used up.
	maxRepeats = 10_000
)

// A dimension is a key that a search draws.
type dimension struct {
	key, place string
	draw       string // One of manifest's.
	low, high  float64
	whole      bool // The key takes integers.
	choices    config.Settings
}

// dimensionsFor returns the dimensions under the algorithm's own keys, sorted so that moving a line renames no run.
func (s *searchBlock) dimensionsFor(algorithm agent.Algorithm) []dimension {
	defaults := agent.NewConfig(algorithm).Values()
	if algorithm.Playing != nil {
		maps.Copy(defaults, agent.NewConfig(*algorithm.Playing).Values())
	}
	dimensions := slices.Clone(s.dimensions)
	for i := range dimensions {
		d := &dimensions[i]
		d.key = cmp.Or(algorithm.Aliases[d.key], d.key)
		switch defaults[d.key].(type) {
		case int64, uint64:
			d.whole = true
		}
	}
	slices.SortFunc(dimensions, func(a, b dimension) int { return strings.Compare(a.key, b.key) })
	return dimensions
}

// drawTrials returns up to count trials that all differ. A longer list starts with the shorter one.
func drawTrials(dimensions []dimension, seed uint64, count int) (trials []config.Settings) {
	seen := map[string]bool{}
	for draw, repeats := 0, 0; len(trials) < count && repeats < maxRepeats; draw++ {
		var trial config.Settings
		for _, d := range dimensions {
			trial = append(trial, d.at(uniform(seed, draw, d.key)))
		}
		if text := strings.Join(trial.Pairs(), "\n"); seen[text] {
			repeats++
		} else {
			seen[text], repeats = true, 0
			trials = append(trials, trial)
		}
	}
	return trials
}

// uniform returns a number in [0, 1). It is a hash, so that it depends neither on the other keys nor on Go's generators.
func uniform(seed uint64, draw int, key string) float64 {
	const bits = 53 // Of a float64's mantissa.
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", seed, draw, key))
	return float64(binary.BigEndian.Uint64(sum[:])>>(64-bits)) / (1 << bits)
}

// at returns the value at a quantile.
func (d dimension) at(quantile float64) config.Setting {
	if d.draw == manifest.Choice {
		choice := d.choices[int(quantile*float64(len(d.choices)))]
		choice.Key = d.key
		return choice
	}
	low, high := d.low, d.high
	if d.whole {
		low, high = math.Ceil(low), math.Floor(high)+1 // Each integer gets the stretch above it.
	}
	value, scale := low+quantile*(high-low), high-low
	if d.draw == manifest.Log {
		value = low * math.Pow(high/low, quantile)
		scale = min(scale, value)
	}
	if d.whole {
		return config.New(d.key, int64(math.Floor(value)), d.place)
	}
	decimals := max(0, drawnDigits-1-int(math.Floor(math.Log10(scale))))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'f', decimals, 64), 64)
	return config.New(d.key, min(high, max(low, rounded)), d.place)
}
