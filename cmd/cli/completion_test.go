package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/policy"
)

// offered returns the words that a shell gets for the end of a line.
func offered(t *testing.T, line string) []string {
	t.Helper()
	var out strings.Builder
	root := rootCommand()
	attachCompletion(root)
	root.SetOut(&out)
	root.SetErr(new(strings.Builder))
	root.SetArgs(append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...))
	require.NoError(t, root.Execute())
	words := strings.Fields(out.String())
	return words[:len(words)-1]
}

func TestCompletionOffersEveryKeyOfEveryAlgorithm(t *testing.T) {
	for _, algorithm := range algos.All() {
		var want []string
		for key := range agent.NewConfig(algorithm).Values() {
			want = append(want, key+"=")
		}
		assert.ElementsMatch(t, want, offered(t, "train "+algorithm.Name+" "), algorithm.Name)
	}
}

func TestCompletionFollowsTheLine(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("run.yaml", []byte("env: Hopper-v5\n"), 0o666))
	require.NoError(t, os.WriteFile("data.csv", nil, 0o666))
	p := &policy.Policy{
		Env: "Hopper-v5", Observation: policy.ObservationSpace{Size: 1}, Action: policy.ActionSpace{Low: []float32{-1}, High: []float32{1}},
		Layers: []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{1}}}, Head: policy.Head{Output: policy.RescaleClip},
	}
	require.NoError(t, p.Save("hopper.policy"))

	for line, want := range map[string]string{
		"train td3":                                    "td3 td3bc",
		"doctor iql td3b":                              "td3bc",
		"train iql expec":                              "expectile=",
		"train bc expec":                               "",
		"train nonsense ste":                           "",
		"train iql env.xml":                            "",
		"train iql --env Hopper-v5 env.xml":            "env.xml_file=",
		"train iql env=Hopper-v5 env.xml":              "env.xml_file=",
		"train iql --config run.yaml env.xml":          "env.xml_file=",
		"train ppo --env gym:absent:Id env.max_":       "env.max_episode_steps=",
		"train iql log.wandb=off":                      "log.wandb=off log.wandb=offline",
		"train iql graphs=":                            "graphs=true graphs=false",
		"train iql device=c":                           "device=cpu device=cuda",
		"train iql env=Walk":                           "env=Walker2d-v5",
		"train iql --env Walk":                         "Walker2d-v5",
		"eval hopper.policy env.xml":                   "env.xml_file=",
		"eval hopper.policy --env CartPole-v1 env.xml": "",
		"collect sc":                                   "scripted",
		"collect random --env Hopper-v5 env.xml":       "env.xml_file=",
		"data check data.csv data.del":                 "data.delimiter=",
		"data check other.csv data.":                   "",
		"data info data.csv data.decimal=p":            "data.decimal=point",
		"select hopper.policy disc":                    "discount=",
		"select hopper.policy data.del":                "data.delimiter=",
		"export hopper.policy --format o":              "onnx",
		"setup --route c":                              "conda",
	} {
		assert.ElementsMatch(t, strings.Fields(want), offered(t, line), line)
	}
}

func TestCompletionKnowsTheChoicesInFlagsHelp(t *testing.T) {
	usages := map[string]string{}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { usages[flag.Name] += flag.Usage })
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(rootCommand())
	for name, choices := range flagChoices {
		if name == "activation" { // Its help gives only examples.
			choices = choices[:3]
		}
		for _, choice := range choices {
			assert.Contains(t, usages[name], choice, "--"+name)
		}
	}
}

// What Tab leaves of each line. The binary has another name than forage, as a user's own would.
var tabbed = [][2]string{
	{"lab tra", "lab train "},
	{"lab data che", "lab data check "},
	{"lab train td3b", "lab train td3bc "},
	{"lab train iql --thr", "lab train iql --threads "},
	{"lab train iql --env Walk", "lab train iql --env Walker2d-v5 "},
	{"lab train iql --env=MPE/s", "lab train iql --env=MPE/simple_spread "},
	{"lab train iql hidden=[8,8] expec", "lab train iql hidden=[8,8] expectile="},
	{"lab train iql log.wandb=on", "lab train iql log.wandb=online "},
	{"lab train iql --env=Hopper-v5 env.xml", "lab train iql --env=Hopper-v5 env.xml_file="},
	{"lab train iql --data my", `lab train iql --data my\ log.hdf5 `},
	{"lab train iql init=my", `lab train iql init=my\ log.hdf5 `},
	{"lab train iql --steps my", "lab train iql --steps my"},
	{"lab data check my", `lab data check my\ log.hdf5 `},
	{"lab report sw", "lab report swept/"},
}

// inShell returns a command that runs in a folder with a few files, with lab on the PATH and nothing set up.
func inShell(t *testing.T, shell string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(shell); err != nil {
		testenv.Missing(t, "%v", err)
	}
	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, dir+"/lab"))
	require.NoError(t, os.Mkdir(dir+"/swept", 0o777))
	for _, name := range []string{"my log.hdf5", "sweep.yaml"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
	}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{"FORAGE_TEST_AS_MAIN=1", "HOME=" + dir, "TERM=vt100", "PATH=" + dir + ":" + os.Getenv("PATH")}
	return cmd
}

func TestTabInBashAndZsh(t *testing.T) {
	for shell, start := range map[string][2]string{
		"bash": {"bash --norc", ""},
		"zsh":  {"zsh -f", "bindkey -e; autoload compinit; compinit -D -u; "},
	} {
		t.Run(shell, func(t *testing.T) {
			// script gives the shell a terminal. After Tab, an X marks the cursor and echo is put around it.
			cmd := inShell(t, shell, "script", "-qec", start[0], os.DevNull)
			keys, want := fmt.Sprintf("%ssource <(lab completion %s)\n", start[1], shell), ""
			for _, line := range tabbed {
				keys += line[0] + "\tX\x01echo '\x05' >>lines\n"
				want += line[1] + "X\n"
			}
			cmd.Stdin = strings.NewReader(keys + "exit\n")
			out := finish(t, cmd)
			lines, err := os.ReadFile(cmd.Dir + "/lines")
			require.NoError(t, err, out.stdout)
			assert.Equal(t, want, string(lines))
		})
	}
}

func TestTabInFish(t *testing.T) {
	// Fish lists words unquoted, leaves the space to its editor, and does not tell folders from files.
	lines := tabbed[:len(tabbed)-1]
	args := []string{"fish", "--no-config", "-c", `lab completion fish | source; for line in $argv; set words (complete -C $line); echo $words[1]; end`}
	for _, line := range lines {
		args = append(args, line[0])
	}
	out := finish(t, inShell(t, "fish", args...))
	firsts := strings.Split(out.stdout, "\n")
	require.Len(t, firsts, len(lines)+1, out.stdout+out.stderr)
	for i, line := range lines {
		word, _, _ := strings.Cut(firsts[i], "\t")
		got := line[0]
		if word != "" {
			got = got[:strings.LastIndex(got, " ")+1] + strings.ReplaceAll(word, " ", `\ `)
		}
		assert.Equal(t, strings.TrimSpace(line[1]), got)
	}
}

func TestCompletionRefusesOtherShellsAndOddNames(t *testing.T) {
	out := forage(t, "completion", "bsh")
	assert.Equal(t, 2, out.status)
	assert.Contains(t, out.stderr, "bash")
	_, err := completionScript("bash", "my forage")
	assert.ErrorContains(t, err, "rename it")
}
