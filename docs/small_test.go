package docs

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/cmd/cli"
	"github.com/forage-rl/forage/internal/config"
)

// mode makes the test binary the pages' forage: "small" cuts each command down, and "whole" does not.
const mode = "FORAGE_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	switch os.Getenv(mode) {
	case "":
		os.Exit(m.Run())
	case "small":
		os.Args = append(os.Args, smaller(os.Args[1:])...)
		_ = os.Setenv(mode, "whole") // For a sweep's runs, which smallSweep has cut down.
	}
	os.Exit(cli.Main())
}

// small holds settings for whichever of these keys a run has.
var small = map[string]any{
	"hidden": []int{8, 8}, "batch_size": 8, "num_envs": 1, "learning_starts": 8, "buffer_size": 1000,
	"eval.episodes": 1, "env.max_episode_steps": 45, "threads": 1, "device": "cpu",
}

const smallSteps = 48

// smaller returns what to add to a command to make it quick. The later of two values wins, but both
// are checked, so the page's own must still be right.
func smaller(args []string) []string {
	if len(args) == 0 || slices.Contains(args, "--help") {
		return nil
	}
	switch args[0] {
	case "train":
		return append(smallerRun(args), "--steps", strconv.Itoa(smallSteps))
	case "collect":
		return []string{"--steps", "800"}
	case "eval":
		return []string{"--episodes", "1"}
	case "select":
		return []string{"--steps", "10", "--threads", "1", "hidden=[8]"}
	case "fit":
		return []string{"effort=quick", "steps=9", "discount=0.5", "eval.episodes=2"}
	case "doctor":
		return []string{"bc"}
	}
	return nil
}

// smallerRun returns nothing for a command that is wrong, so that forage tells why.
func smallerRun(args []string) (pairs []string) {
	algorithm, err := algos.Lookup(args[min(1, len(args)-1)])
	if err != nil {
		return nil
	}
	var task config.Settings
	if i := slices.Index(args[:len(args)-1], "--env"); i >= 0 {
		task = config.Settings{config.New("env", args[i+1], "--env")}
	}
	c, err := agent.Configure(algorithm, task)
	if err != nil {
		return nil
	}
	for key := range c.Values() {
		if value, has := small[key]; has {
			pairs = append(pairs, key+"="+config.Argument(value))
		}
	}
	own, _ := suite.Small(algorithm.Name)
	return append(pairs, own...)
}

// smallSweep cuts down a sweep file, and gives a part of one the tasks and algorithms that it lacks.
func smallSweep(t *testing.T, text string) string {
	t.Helper()
	file := map[string]any{"tasks": []any{map[string]string{"data": "hopper.hdf5"}}, "algos": []string{"bc"}}
	require.NoError(t, yaml.Unmarshal([]byte(text), &file))
	set := map[string]any{}
	if own, has := file["set"].(map[string]any); has {
		maps.Copy(set, own)
	}
	for _, key := range []string{"hidden", "batch_size", "eval.episodes", "threads", "device"} {
		set[key] = small[key]
	}
	if seeds, has := file["seeds"].([]any); has {
		file["seeds"] = seeds[:min(1, len(seeds))]
	}
	file["steps"], file["set"] = smallSteps, set
	cut, err := yaml.Marshal(file)
	require.NoError(t, err)
	return string(cut)
}
