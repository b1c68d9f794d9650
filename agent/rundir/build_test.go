package rundir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/version"
)

func TestABuildFollowsEveryByteOfItsProgram(t *testing.T) {
	program, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	read := func(content []byte) Build {
		path := filepath.Join(t.TempDir(), "copy")
		require.NoError(t, os.WriteFile(path, content, 0o666))
		b, err := ReadBuild(path)
		require.NoError(t, err)
		return b
	}
	assert.Len(t, ThisBuild().Program, 12)
	assert.True(t, ThisBuild().SameCode(read(program)))
	assert.False(t, ThisBuild().SameCode(read(append(program, 0))))
}

func TestWhichBuildsAreTheSameCodeOrAnUpgrade(t *testing.T) {
	const lab = "example.com/lab"
	for name, c := range map[string]struct {
		earlier, now  Build
		same, upgrade bool
	}{
		"a commit, compiled again": {Build{"a", "0.2.0", version.Module, "c", false}, Build{"b", "0.2.0", version.Module, "c", false}, true, false},
		"another commit":           {Build{"a", "0.2.0", version.Module, "c", false}, Build{"b", "0.2.0", version.Module, "d", false}, false, false},
		"two edits of one commit":  {Build{"a", "0.2.0", version.Module, "c", true}, Build{"b", "0.2.0", version.Module, "c", true}, false, false},
		"no stamps":                {Build{"a", "0.2.0", version.Module, "", false}, Build{"b", "0.2.0", version.Module, "", false}, false, false},
		"a user's commit":          {Build{"a", "0.2.0", lab, "c", false}, Build{"b", "0.2.0", lab, "c", false}, false, false},
		"the next release":         {Build{"a", "0.9.0", version.Module, "c", false}, Build{"b", "0.10.0", version.Module, "d", false}, false, true},
		"the release before":       {Build{"a", "0.3.0", version.Module, "c", false}, Build{"b", "0.2.0", version.Module, "d", false}, false, false},
		"the next release, edited": {Build{"a", "0.2.0", version.Module, "c", false}, Build{"b", "0.3.0", version.Module, "d", true}, false, false},
		"a user's next release":    {Build{"a", "0.2.0", lab, "c", false}, Build{"b", "0.3.0", lab, "d", false}, false, false},
		"a run with no record":     {Build{Release: "0.1.0"}, Build{"b", "0.2.0", lab, "d", true}, false, true},
	} {
		assert.Equal(t, []bool{c.same, c.upgrade}, []bool{c.now.SameCode(c.earlier), c.now.UpgradeOf(c.earlier)}, name)
	}
}
