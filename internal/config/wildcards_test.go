package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWildcardsNeedNoQuotes(t *testing.T) {
	last := func(settings Settings, err error) (names []string) {
		require.NoError(t, err)
		require.NoError(t, settings[len(settings)-1].Decode(&names))
		return names
	}
	for text, want := range map[string][]string{
		"[*_c,flow]":              {"*_c", "flow"},
		"[ flow , *, *.x* ]":      {"flow", "*", "*.x*"},
		`["a,*b",*c]`:             {"a,*b", "*c"},
		"[q[0],Temp [°C],*[bar]]": {"q[0]", "Temp [°C]", "*[bar]"},
	} {
		assert.Equal(t, want, last(ParseArgs([]string{"names=" + text})), text)
	}
	path := filepath.Join(t.TempDir(), "run.yaml")
	for text, want := range map[string][]string{
		"names: [*_c, flow, *] # all\n":           {"*_c", "flow", "*"},
		"names:\n  - *_c # warm\n  - flow\n":      {"*_c", "flow"},
		"first: &one flow\nnames: [*one, *other]": {"flow", "*other"},
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		assert.Equal(t, want, last(ReadFile(path)), text)
	}
}
