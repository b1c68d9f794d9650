package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/envs/registry"
)

// What the shell is to do besides offering the words of an answer.
const (
	onlyWords = cobra.ShellCompDirectiveNoFileComp
	orFiles   = cobra.ShellCompDirectiveDefault
	folders   = cobra.ShellCompDirectiveFilterDirs
)

// flagChoices holds the values of the flags that take one of a few words.
var flagChoices = map[string][]string{
	"activation": {"relu", "tanh", "elu", "selu", "silu", "leaky_relu", "gelu", "mish", "sigmoid", "softplus"},
	"device":     {"auto", "cpu", "cuda"},
	"format":     {"torch", "onnx"},
	"layout":     {"d4rl", "minari"},
	"on":         {"local", "slurm"},
	"output":     {"argmax", "softmax", "clip", "tanh", "rescale_clip"},
	"route":      {"auto", "conda", "pip"},
}

// choicesFor returns the values of a flag, or of the key with the same name.
func choicesFor(name string) []string {
	if name == "env" {
		return registry.Names()
	}
	return flagChoices[name]
}

// attachCompletion makes a command and those under it answer a shell. What goes where is read from
// the placeholders in their help, such as ALGO and FILE, so a new command needs nothing here.
// No answer loads a native library or starts a program.
func attachCompletion(cmd *cobra.Command) {
	typed := map[string]string{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		var placeholder string
		placeholder, flag.Usage = pflag.UnquoteUsage(flag) // Shells show the usage as it is.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
			return startingWith(word, choicesFor(flag.Name)), pathsFor(placeholder)
		}) // It fails only for a flag that has its own.
		flag.Value = notedFlag{flag.Value, flag.Name, typed}
	})
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
			return commandLine{cmd, args, typed}.complete(word)
		}
	}
	for _, child := range cmd.Commands() {
		attachCompletion(child)
	}
}

// notedFlag notes the text that a flag was given, which not every flag's value gives back.
type notedFlag struct {
	pflag.Value
	name  string
	typed map[string]string
}

func (f notedFlag) Set(text string) error {
	f.typed[f.name] = text
	return f.Value.Set(text)
}

func pathsFor(placeholder string) cobra.ShellCompDirective {
	switch placeholder {
	case "FILE", "PATH", "POLICY":
		return orFiles
	case "DIR", "FOLDER":
		return folders
	}
	return onlyWords
}

// commandLine is what stands before the word that is being typed.
type commandLine struct {
	cmd   *cobra.Command
	args  []string
	flags map[string]string
}

// complete answers for an argument. A command's usage has one kind first, and then perhaps settings.
func (l commandLine) complete(word string) ([]string, cobra.ShellCompDirective) {
	_, usage, _ := strings.Cut(l.cmd.Use, " ")
	first, _, _ := strings.Cut(usage, " ")
	placeholder, repeats := strings.Trim(first, "[]."), strings.HasSuffix(first, "...")
	takesKeys := len(l.args) > 0 && strings.Contains(usage, "key=value")
	switch {
	case len(l.args) > 0 && !repeats && !takesKeys:
		return nil, onlyWords
	case takesKeys && (!repeats || !l.startsAPath(word)):
		return l.completeSetting(word)
	case placeholder == "ALGO":
		var names []string
		for _, a := range algos.All() {
			names = append(names, cobra.CompletionWithDesc(a.Name, a.Summary))
		}
		return startingWith(word, names), onlyWords
	case l.cmd.Name() == "collect" && !l.startsAPath(word):
		return startingWith(word, []string{"random", "scripted"}), orFiles
	}
	return nil, pathsFor(placeholder)
}

// startsAPath reports whether word may become a path that is not yet an argument.
// A shell offers either words or files, and then the files win.
func (l commandLine) startsAPath(word string) bool {
	if before, _, _ := strings.Cut(word, "="); strings.ContainsAny(before, "/~") {
		return true
	}
	entries, _ := os.ReadDir(".")
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		given := func(arg string) bool { return filepath.Clean(arg) == entry.Name() }
		return strings.HasPrefix(entry.Name(), word) && !slices.ContainsFunc(l.args, given)
	})
}

func startingWith(prefix string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, prefix) })
}
