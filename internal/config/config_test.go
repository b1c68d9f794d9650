package config

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type common struct {
	Hidden []int   `key:"hidden" help:"layer widths" min:"1"`
	Rate   float32 `key:"learning_rate" above:"0"`
}

type sample struct {
	common
	Steps    int      `key:"steps" min:"1" resume:"free"`
	Seed     uint64   `key:"seed"`
	Discount float64  `key:"discount" min:"0" max:"1"`
	Entropy  *float64 `key:"entropy"`
	Env      string   `key:"env"`
	Data     []string `key:"data"`
	Act      string   `key:"activation" help:"between layers" choices:"relu|tanh"`
	Norm     bool     `key:"normalize"`
	Eval     struct {
		Every int           `key:"every"`
		Wait  time.Duration `key:"wait" min:"0"`
	} `key:"eval" resume:"free"`
	Options options
}

type options struct {
	Dynamics string `key:"dynamics"`
}

func fresh() (*sample, *Schema) {
	s := &sample{common: common{[]int{256, 256}, 3e-4}, Steps: 10, Discount: 0.99, Act: "relu"}
	return s, Bind(Section{"", s}, Section{"env.", &s.Options}, Section{"data.", nil})
}

func fromArgs(args ...string) (*sample, error) {
	s, schema := fresh()
	settings, err := ParseArgs(args)
	if err != nil {
		return nil, err
	}
	return s, schema.Apply(settings)
}

// fromFile writes c.yaml in the working folder.
func fromFile(t require.TestingT, text string) (*sample, error) {
	require.NoError(t, os.WriteFile("c.yaml", []byte(text), 0o666))
	s, schema := fresh()
	settings, err := ReadFile("c.yaml")
	if err != nil {
		return nil, err
	}
	return s, schema.Apply(settings)
}

func TestArguments(t *testing.T) {
	s, err := fromArgs("steps=5", "steps=1e6", "seed=18_446_744_073_709_551_615", "eval.every=010", "env=1e6", "discount=.5",
		"env.dynamics=[a=b] #c", "normalize=True", "eval.wait=1m30s", `data=[a.h5,"b,c.h5"]`, "entropy=-3e-4")
	require.NoError(t, err)
	want := sample{
		common: common{[]int{256, 256}, 3e-4}, Steps: 1000000, Seed: 1<<64 - 1, Env: "1e6", Discount: 0.5, Act: "relu",
		Options: options{"[a=b] #c"}, Norm: true, Data: []string{"a.h5", "b,c.h5"}, Entropy: new(-3e-4),
	}
	want.Eval.Every, want.Eval.Wait = 10, 90*time.Second
	require.Equal(t, want, *s)

	for text, want := range map[string][]int{"[64,32]": {64, 32}, "64,32": {64, 32}, "[64, 1e2]": {64, 100}, "8": {8}, "[]": nil} {
		s, err := fromArgs("hidden=" + text)
		require.NoError(t, err)
		require.Equal(t, want, s.Hidden, text)
	}
}

func TestBadArguments(t *testing.T) {
	for arg, want := range map[string]string{
		"discont=1":          `argument "discont=1": unknown key "discont"; did you mean "discount"?`,
		"discount=1.5":       `argument "discount=1.5": discount: must be at most 1, not 1.5`,
		"discount=NaN":       "not a finite number",
		"discount=inf":       "not a finite number",
		"learning_rate=1e39": "too large",
		"learning_rate=0":    "must be above 0",
		"steps=2.5":          "not a whole number",
		"steps=1e19":         "too large",
		"steps=1,000":        "not a finite number",
		"steps=":             "has no value",
		"seed=-1":            "at least 0",
		"hidden=[64,":        "is not a list",
		"hidden=[64]32":      "is not a list",
		"hidden=64,,32":      "has no value",
		"hidden=[64,0]":      "at least 1, not 0",
		"hidden=[[64]]":      "not a list",
		"activation=tahn":    `did you mean "tanh"?`,
		"normalize=maybe":    "neither true nor false",
		"eval.wait=10":       "such as 90s",
		"eval=":              "unknown key",
		"steps":              "is not key=value",
	} {
		_, err := fromArgs(arg)
		require.ErrorContains(t, err, want, arg)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	clean := "---\n# A run\nsteps: 1_000\n\neval:\n  <<: {every: 1, wait: 1s}\n  every: &n 5\nhidden:\n  - *n\nenv: no\nenv.dynamics: é\ndata: a,b.h5\n---\n"
	want, err := fromArgs("steps=1000", "eval.every=5", "eval.wait=1s", "hidden=5", "env=no", "env.dynamics=é", "data=['a,b.h5']")
	require.NoError(t, err)
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	wide := func(order binary.ByteOrder) string {
		data, err := binary.Append(nil, order, utf16.Encode([]rune(windows)))
		require.NoError(t, err)
		return string(data)
	}
	for _, text := range []string{clean, windows, wide(binary.LittleEndian), wide(binary.BigEndian)} {
		got, err := fromFile(t, text)
		require.NoError(t, err)
		require.Equal(t, want, got)
		settings, err := ReadFile("c.yaml")
		require.NoError(t, err)
		require.Equal(t, "c.yaml:3", settings[0].Place)
	}

	defaults, _ := fresh()
	for _, text := range []string{"", "\ufeff", "# nothing\n", "eval:\n  # every: 5\n"} {
		got, err := fromFile(t, text)
		require.NoError(t, err)
		require.Equal(t, defaults, got)
	}
}

func TestBadFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"steps: 1\nseed: 1\nsteps: 2":        "c.yaml:3: steps is already set at c.yaml:1; keep one",
		"eval: {every: 1}\neval.every: 2":    "c.yaml:2: eval.every is already set at c.yaml:1",
		"eval: {every: 1}\neval: {wait: 1s}": "c.yaml:2: eval is already set",
		"eval:\n  evry: 1":                   `c.yaml:2: unknown key "eval.evry"; did you mean "eval.every"?`,
		"\nsteps: [1, 2]":                    "c.yaml:2: steps: takes one value",
		"discount: .nan":                     "not a finite number",
		"steps=1":                            `c.yaml:1: expected lines of the form "key: value"`,
		"steps: 1\n---\nsteps: 2":            "c.yaml:2: a second YAML document",
		"eval:\n\tevery: 1":                  "c.yaml: not valid YAML: line 2",
		"a: &a [*a]":                         "alias contain itself",
		"\x89HDF\r\n\x1a\n":                  "not valid YAML",
		strings.Repeat("\n", maxFileSize+1):  "too large",
	} {
		_, err := fromFile(t, text)
		require.ErrorContains(t, err, want)
	}
}

func TestGrid(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("s.yaml", []byte("grid:\n  hidden:\n    - [8, 8]\n    - [0]\n"), 0o666))
	top, err := ReadYAML("s.yaml")
	require.NoError(t, err)
	grid, err := FromNode("s.yaml", top.Content[1])
	require.NoError(t, err)
	points := grid[0].Items()
	require.Equal(t, "[8,8]", points[0].Text())
	var hidden []int
	require.NoError(t, points[0].Decode(&hidden))
	require.Equal(t, []int{8, 8}, hidden)
	_, schema := fresh()
	require.EqualError(t, schema.Apply(points), "s.yaml:4: hidden: must be at least 1, not 0")
}

func TestFlags(t *testing.T) {
	var settings Settings
	episodes := 10
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(settings.Flag("steps"), "steps", "")
	flags.Var(settings.Flag("env.dynamics"), "env.dynamics", "")
	flags.Var(Var(&episodes), "episodes", "")
	require.NoError(t, flags.Parse([]string{"--steps", "1e6", "--episodes=2e3", "--env.dynamics=old", "--steps=0"}))
	require.Equal(t, 2000, episodes)
	require.ErrorContains(t, flags.Set("episodes", "many"), "not a finite number")

	env, rest := settings.Split("env.")
	require.Len(t, env, 1)
	last, _ := rest.Last("steps")
	require.Equal(t, "0", last.Text())
	s, schema := fresh()
	require.EqualError(t, schema.Apply(rest), "flag --steps: steps: must be at least 1, not 0")
	require.Equal(t, 1000000, s.Steps)
}

func TestDumpsReadBack(t *testing.T) {
	t.Chdir(t.TempDir())
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", "~", "1e6", "a: b", " a", "[a]", "a,b", "<<"}))
	rapid.Check(t, func(t *rapid.T) {
		s, schema := fresh()
		s.Seed, s.Env = rapid.Uint64().Draw(t, "seed"), text.Draw(t, "env")
		s.Rate = rapid.Float32Range(1e-30, 1e30).Draw(t, "rate")
		s.Entropy = rapid.Ptr(rapid.Float64Range(-1e300, 1e300), true).Draw(t, "entropy")
		s.Data = append(s.Data, rapid.SliceOf(text).Draw(t, "data")...)
		s.Eval.Wait = time.Duration(rapid.Int64Min(0).Draw(t, "wait"))
		got, err := fromFile(t, string(schema.Values().YAML()))
		require.NoError(t, err)
		require.Equal(t, s, got)

		data, err := json.Marshal(schema.Values())
		require.NoError(t, err)
		var stored Values
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&stored))
		require.Empty(t, Diff(stored, schema.Values()))
		got, other := fresh()
		require.NoError(t, other.Apply(stored.Settings("run.json")))
		require.Equal(t, s, got)
	})
}

func TestDiffFreeAndHelp(t *testing.T) {
	s, schema := fresh()
	require.Regexp(t, `(?s)^  hidden=\[256,256\] +layer widths\n  learning_rate=0.0003 .*activation=relu +between layers \(relu, tanh\)`, schema.Help())
	before := schema.Values()
	before["old"] = 1
	s.Hidden[0], s.Eval.Every = 8, 5
	changes := Diff(before, schema.Values())
	require.Equal(t, []Change{{"eval.every", "0", "5"}, {"hidden", "[256,256]", "[8,256]"}, {"old", "1", ""}}, changes)
	require.Equal(t, "eval.every was 0 and is now 5", changes[0].String())
	for key, free := range map[string]bool{"eval.every": true, "steps": true, "hidden": false, "old": false} {
		require.Equal(t, free, schema.Free(key), key)
	}
	require.Panics(t, func() { Bind(Section{"", s}, Section{"", &common{}}) })
}
