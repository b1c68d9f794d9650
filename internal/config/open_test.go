package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/config"
)

func TestAnOpenFieldTypesValuesByTheirLooks(t *testing.T) {
	apply := func(settings config.Settings, err error) (string, config.Values) {
		require.NoError(t, err)
		var options struct {
			Limit int            `key:"limit"`
			Rest  map[string]any `key:"*"`
		}
		schema := config.Bind(config.Section{Prefix: "env.", Struct: &options})
		rest, err := schema.ApplyKnown(append(settings, config.New("other", 1, "")))
		require.NoError(t, err)
		assert.Len(t, rest, 1)
		text, err := json.Marshal(options.Rest)
		require.NoError(t, err)
		return string(text), schema.Values()
	}
	const want = `{"a":1.0,"b":1000,"c":"8x8","d":true,"e":null,"f":["SF","1",[0.5]],"g":"7","h.i":"no","j":"007"}`
	got, values := apply(config.ParseArgs([]string{
		"env.limit=3", "env.a=1.0", "env.b=1_000", "env.c=8x8", "env.d=True", "env.e=None", "env.f=[SF,'1',[.5]]", `env.g="7"`, "env.h.i=no", "env.j=007",
	}))
	assert.Equal(t, want, got)

	got, _ = apply(values.Settings("saved"), nil)
	assert.Equal(t, want, got)
	path := filepath.Join(t.TempDir(), "saved.yaml")
	require.NoError(t, os.WriteFile(path, values.YAML(), 0o600))
	got, _ = apply(config.ReadFile(path))
	assert.Equal(t, want, got)
}
