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
