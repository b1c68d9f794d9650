package keypath

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func put(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func TestTextLosesItsAbsolutePathsAndNothingElse(t *testing.T) {
	working := t.TempDir()
	t.Chdir(working)
	for text, want := range map[string]string{
		"open /home/ann/logs/a.csv: no such file":    "open a.csv: no such file",
		working + "/logs/a.csv:3: bad":               "logs/a.csv:3: bad",
		`File "/home/ann/my big tasks/t.py", line 3`: `File "t.py", line 3`,
		"/home/ann/My Logs/a.csv has changed":        "a.csv has changed",
		"ppo team.partners=[/a/b,/c/d#1] init=/e/f":  "ppo team.partners=[b,d#1] init=f",
		"path:/a/b (see file:///c/d.html)":           "path:b (see d.html)",
	} {
		assert.Equal(t, want, ShortenAll(text))
	}
	for _, text := range []string{"eval/return_mean", "3 / 10 steps/s", "https://example.org/a/b", "Maze/medium ../a/b", "</script>"} {
		assert.Equal(t, text, ShortenAll(text))
	}
	t.Chdir("/")
	assert.Equal(t, "a.csv", Shorten("/home/ann/a.csv"))
}

func TestPortableOptionsKeepTheirOtherItems(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "mazes/a, b.txt", "abc")
	whole, err := filepath.Abs("mazes/a, b.txt")
	require.NoError(t, err)
	given := map[string]string{"layouts": `[walk,"` + whole + `"]`, "tables": `[[1,"2"],[/data/prices.csv]]`, "mode": "mazes"}
	options, hashes := Portable(given, nil, map[string]string{"env.layouts": ""})
	assert.Equal(t, map[string]string{"layouts": `[walk,"mazes/a, b.txt"]`, "tables": `[[1,"2"],[prices.csv]]`, "mode": "mazes"}, options)
	const ofABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // FIPS 180's example
	assert.Equal(t, map[string][]string{"layouts": {"", ofABC}, "tables": {"", "", Unhashed}}, hashes)

	again, sameHashes := Portable(options, hashes, nil)
	assert.Equal(t, options, again)
	assert.Equal(t, hashes, sameHashes)
}

func TestAModelsHashCoversWhatItLoads(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "m/main.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><!-- a -- b <include file="unused.xml"/> -->
		<mujoco><include file="parts/leg.xml"/><asset><mesh file="foot.stl"/></asset></mujoco>`)
	put(t, "m/parts/leg.xml", `<mujoco><compiler meshdir="meshes"/><include file="knee.xml"/><include file="main.xml"/></mujoco>`)
	for _, name := range []string{"parts/knee.xml", "meshes/foot.stl", "unused.xml"} {
		put(t, "m/"+name, "x")
	}
	files, err := Files("m/main.xml", Model)
	require.NoError(t, err)
	assert.Equal(t, []string{"m/main.xml", "m/parts/leg.xml", "m/parts/knee.xml", "m/meshes/foot.stl"}, files)

	whole, ofFirstRelease := Hash("m/main.xml", Model), Hash("m/main.xml", "")
	assert.True(t, Matches("m/main.xml", Model, whole))
	put(t, "m/meshes/foot.stl", "y")
	assert.False(t, Matches("m/main.xml", Model, whole))
	assert.True(t, Matches("m/main.xml", Model, ofFirstRelease))
}
