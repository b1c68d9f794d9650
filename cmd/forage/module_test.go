package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

// The commands are those that open docs/go.md.
func TestAModuleOfAUsersHasForageAsATool(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "go.md"))
	require.NoError(t, err)
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1]
	module := t.TempDir()
	mustRun(t, module, "go", "mod", "init", "example.com/mine")
	said := mustRun(t, module, "CLONE="+testenv.Root(), "bash", "-ec", strings.Replace(commands, "../forage", `"$CLONE"`, 1))
	assert.Regexp(t, `libtorch +2\.`, said)
}
