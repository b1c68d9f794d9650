// Package pyjson reads what Python's json module writes, which has bare NaN and Infinity.
package pyjson

import (
	"encoding/json"
	"math"
	"regexp"
)

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// Unmarshal is [json.Unmarshal] that takes NaN and Infinity as null. A plain number is left at 0 by
// that, so decode any that matter into pointers or [Numbers].
func Unmarshal(text string, into any) error {
	return json.Unmarshal([]byte(stringOrNonFinite.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "null"
	})), into)
}

// Numbers is an array in which null is NaN.
type Numbers []float64

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Numbers) UnmarshalJSON(text []byte) error {
	var values []*float64
	err := json.Unmarshal(text, &values)
	*n = nil
	for _, x := range values {
		if x == nil {
			x = new(math.NaN())
		}
		*n = append(*n, *x)
	}
	return err
}
