package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/internal/suggest"
)

func init() { commands = append(commands, completionCommand) }

var shells = []string{"bash", "zsh", "fish"}

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the script that makes a shell complete commands, flags and keys",
		Example: `  source <(forage completion bash)    # in ~/.bashrc
  source <(forage completion zsh)     # in ~/.zshrc, after compinit
  forage completion fish | source     # in ~/.config/fish/config.fish`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(shells, args[0]) {
				return usageError{suggest.Unknown("shell", args[0], shells)}
			}
			// A program with algorithms of its own has a name of its own.
			script, err := completionScript(args[0], filepath.Base(os.Args[0]))
			if err != nil {
				return err
			}
			return printResult(cmd, map[string]string{"script": script}, func(w io.Writer) { fmt.Fprint(w, script) })
		},
	}
}

// completionScript returns a script that asks the program for each answer, so it never goes stale.
func completionScript(shell, program string) (string, error) {
	if !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(program) {
		return "", fmt.Errorf("a shell cannot complete a program named %q; rename it", program)
	}
	if shell == "bash" {
		return strings.ReplaceAll(bashScript, "PROGRAM", program), nil
	}
	var script strings.Builder
	named := &cobra.Command{Use: program}
	if shell == "fish" {
		err := named.GenFishCompletion(&script, true)
		return script.String(), err
	}
	err := named.GenZshCompletion(&script)
	// Unlike the other shells, zsh must be told that a path may start after "key=".
	const files = `_arguments '*:filename:_files'" ${flagPrefix}"`
	return strings.Replace(script.String(), files, `compset -P 1 '[^/]#='; _files`, 1), err
}

// bashScript stands in for cobra's, which needs the package bash-completion and evaluates the typed line.
// The bits of the last line of an answer are those of [cobra.ShellCompDirective].
const bashScript = `# Completion of PROGRAM for bash.
_PROGRAM_complete() {
  local line=${COMP_LINE:0:COMP_POINT} words word answer directive item
  # Bash's own words are also split at = and :. The dot keeps a last word that is empty.
  read -a words <<<"${line//[\"\']/}."
  word=${words[-1]%.}
  unset 'words[-1]'
  words=("${words[@]/#\~\//$HOME/}")
  mapfile -t answer < <("${words[0]}" __completeNoDesc "${words[@]:1}" "$word" 2>/dev/null)
  COMPREPLY=()
  [[ ${#answer[@]} -gt 0 && ${answer[-1]} =~ ^:([0-9]+)$ ]] || return 0
  directive=${BASH_REMATCH[1]}
  unset 'answer[-1]'

  if [[ $word == -*=* ]]; then word=${word#*=}; fi
  for item in "${answer[@]}"; do
    # Bash replaces only $2, the end of the word.
    if [[ $item == "$word"* ]]; then COMPREPLY+=("$2${item:${#word}}"); fi
  done
  if ((directive & 2)); then compopt -o nospace; fi
  if ((directive & 16)); then
    compopt -o dirnames
  elif ((!(directive & 4))); then
    compopt -o default
  fi
}
complete -F _PROGRAM_complete PROGRAM
`
