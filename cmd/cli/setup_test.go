package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/testenv"
)

func TestSetupRefusesBadChoices(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	t.Setenv("FORAGE_CACHE", cache)
	for _, args := range [][]string{{"--route", "apt"}, {"--torch", ""}, {"--torch", ".", "--route", "pip"}, {"--cuda=false"}, {"--cuda", "--cpu"}, {"extra"}} {
		assert.Equal(t, 2, forage(t, append([]string{"setup"}, args...)...).status, args)
	}
	empty := t.TempDir()
	requireRefused(t, forage(t, "setup", "--torch", empty), empty, "holds no PyTorch")
	assert.NoDirExists(t, cache)
}

// This is the build step of Dockerfile.cuda, with the libraries that are set up here in place of CUDA's.
func TestImageTreeRunsElsewhereWithoutTools(t *testing.T) {
	here := native.Status()
	if problem := here.Parts[0].Problem; problem != "" {
		testenv.Missing(t, "%s", problem)
	}
	// Lend the new cache the downloads and object files, so that set-up has only to find and link them.
	tree := filepath.Join(t.TempDir(), "build")
	require.NoError(t, os.MkdirAll(tree+"/cache", 0o700))
	for _, name := range []string{"envs", "objects"} {
		require.NoError(t, os.Symlink(filepath.Join(here.Cache, name), filepath.Join(tree, "cache", name)))
	}
	args := []string{tree, "--route", string(here.Route)}
	if here.Route == native.RouteTorch {
		args = []string{tree, "--torch", filepath.Join(here.Parts[0].Path, "..", "..")}
	}
	if here.CUDA {
		args = append(args, "--cuda")
	} else {
		args = append(args, "--cpu")
	}
	built := finish(t, exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "scripts", "image-tree"), args...))
	require.Zero(t, built.status, built.stderr)

	final := filepath.Join(t.TempDir(), "final")
	require.NoError(t, os.Rename(tree, final))
	info, err := os.Stat(final + "/cache")
	require.NoError(t, err)
	assert.EqualValues(t, 0o755, info.Mode().Perm(), "the image's user is not the one who built it")

	cmd := exec.CommandContext(t.Context(), final+"/bin/forage", "setup", "--json")
	cmd.Env = []string{"FORAGE_CACHE=" + final + "/cache"}
	out := finish(t, cmd)
	require.Zero(t, out.status, out.stderr)
	assert.Empty(t, out.stderr)
	var there native.Report
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &there))
	assert.Equal(t, final+"/cache", there.Cache)
	assert.Equal(t, here.CUDA, there.CUDA)
	assert.Empty(t, there.Parts[0].Problem)
	assert.Equal(t, here.Parts[0].Version, there.Parts[0].Version)
}
