package pyjson

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsNotFiniteNeverBecomesZero(t *testing.T) {
	var got struct {
		Text   string
		Values Numbers
	}
	require.NoError(t, Unmarshal(`{"text": "a \" NaN", "values": [NaN, -Infinity, null, 1]}`, &got))
	assert.Equal(t, `{a " NaN [NaN NaN NaN 1]}`, fmt.Sprint(got))
}

func TestAMistakeNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{"[1,\n2,\n]": "line 3: invalid character ']'", "[1,\n\"2\",\n3]": "line 2: this string is not"} {
		assert.ErrorContains(t, AtLine(text, Unmarshal(text, new([]float64))), want)
	}
}
