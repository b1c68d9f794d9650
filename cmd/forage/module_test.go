package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/internal/testenv/manual"
)

// The commands are those that open docs/go.md.
func TestAModuleOfAUsersHasForageAsATool(t *testing.T) {
	commands := manual.Read(t, "docs/go.md").Blocks[0].Text
	module := t.TempDir()
	mustRun(t, module, "go", "mod", "init", "example.com/mine")
	said := mustRun(t, module, "CLONE="+testenv.Root(), "bash", "-ec", strings.Replace(commands, "../forage", `"$CLONE"`, 1))
	assert.Regexp(t, `libtorch +2\.`, said)
}
