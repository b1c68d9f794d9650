package data_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/internal/testenv"
)

func sample(t *testing.T, name string) string { return testenv.Sample(t, "datasets/"+name) }

func load(t *testing.T, o data.Options, paths ...string) *data.Dataset {
	t.Helper()
	d, err := data.Load(paths, o)
	require.NoError(t, err)
	return d
}

func TestSamplesGiveTheirExpectedValues(t *testing.T) {
	text, err := os.ReadFile(sample(t, "expected.json"))
	require.NoError(t, err)
	var expected map[string]map[string]any
	require.NoError(t, json.Unmarshal(text, &expected))
	require.NotEmpty(t, expected)
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			info, err := data.Describe([]string{sample(t, name)}, data.Options{})
			if want["error"] != nil {
				require.ErrorContains(t, err, "observations 330, actions 330, rewards 330, terminals 20528, timeouts 20528")
				return
			}
			require.NoError(t, err)
			text, err := json.Marshal(info)
			require.NoError(t, err)
			var got map[string]any
			require.NoError(t, json.Unmarshal(text, &got))
			for key, value := range want {
				require.Contains(t, got, key)
				if key == "task" && got[key] == nil {
					continue // most files do not record it
				}
				if strings.HasSuffix(key, "_sum") && value != nil && value != 0.0 {
					assert.InEpsilon(t, value, got[key], 1e-9, key)
				} else {
					assert.Equal(t, value, got[key], key)
				}
			}
		})
	}
}
