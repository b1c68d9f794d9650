package promises

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestCommandsAndFlags(t *testing.T) {
	lines := list{}
	for name, page := range helpPages(t) {
		lines.addf("%s", name)
		for _, entry := range page.entries {
			lines.addf("%s %s", name, entry)
		}
	}
	lines.check(t, "commands.txt")
}

// A helpPage is what a command's --help promises.
type helpPage struct{ commands, entries []string }

var walkedPages map[string]helpPage

// helpPages returns the page of every command that is not hidden, by names such as "forage data info".
func helpPages(t *testing.T) map[string]helpPage {
	if walkedPages == nil {
		pages := map[string]helpPage{}
		for queue := [][]string{{"forage"}}; len(queue) > 0; queue = queue[1:] {
			page := parseHelp(string(forage(t, "", slices.Concat(queue[0][1:], []string{"--help"})...)))
			pages[strings.Join(queue[0], " ")] = page
			for _, name := range page.commands {
				queue = append(queue, slices.Concat(queue[0], []string{name}))
			}
		}
		walkedPages = pages
	}
	return walkedPages
}

var (
	flagLine = regexp.MustCompile(`^  (?:(-\w), |    )(--[\w-]+)( \S+)?(\[=\S*\])?(?:  |$)`)
	// Words in place of a value, as in "(default one for each core)", may be reworded.
	flagDefault = regexp.MustCompile(`\(default ("[^"]*"|\S+)\)$`)
)

func parseHelp(text string) (page helpPage) {
	_, text, _ = strings.Cut("\n"+text, "\nUsage:\n")
	heading := "Usage:"
	for line := range strings.SplitSeq(text, "\n") {
		switch flag := flagLine.FindStringSubmatch(line); {
		case strings.TrimSpace(line) == "":
		case line[0] != ' ':
			heading = line
		case heading == "Usage:" || heading == "Examples:":
		case heading == "Aliases:":
			for _, alias := range strings.Split(strings.TrimSpace(line), ", ")[1:] {
				page.entries = append(page.entries, "is also called "+alias)
			}
		case !strings.HasSuffix(heading, "Flags:"):
			page.commands = append(page.commands, strings.Fields(line)[0])
		case flag != nil:
			entry := flag[2]
			if flag[3] != "" {
				entry += " VALUE"
			}
			if value := flagDefault.FindStringSubmatch(line); value != nil {
				entry += ", by default " + value[1]
			}
			if page.entries = append(page.entries, entry); flag[1] != "" {
				page.entries = append(page.entries, flag[1]+" is "+flag[2])
			}
		}
	}
	return page
}

func TestHelpPagesAreRead(t *testing.T) {
	cmd := &cobra.Command{Use: "a", Aliases: []string{"z"}, Long: "Keys:\n  key  text", Example: "  a --no-flag", Run: func(*cobra.Command, []string) {}}
	cmd.AddCommand(&cobra.Command{Use: "b FILE", Run: cmd.Run})
	cmd.Flags().IntP("jobs", "j", 3, "run `N` at once")
	cmd.Flags().Bool("force", false, "replace it")
	cmd.Flags().String("out", "", "the folder (default one of its own)")
	assert.Equal(t, helpPage{
		commands: []string{"b"},
		entries:  []string{"is also called z", "--force", "--jobs VALUE, by default 3", "-j is --jobs", "--out VALUE"},
	}, parseHelp(cmd.Long+"\n\n"+cmd.UsageString()))
}

// The variables are those that a public package, or any that it needs, reads.
func TestVariables(t *testing.T) {
	m, lines, used := load(t), list{}, list{}
	for _, s := range m.public() {
		for _, path := range append([]string{s.ImportPath}, s.Deps...) {
			used[path] = true
		}
	}
	for path := range used {
		s := m.byPath[path]
		for _, file := range s.files {
			each(file, func(call *ast.CallExpr) {
				called := types.ExprString(call.Fun)
				if (called == "os.Getenv" || called == "os.LookupEnv") && strings.HasPrefix(s.text(call.Args[0]), "FORAGE_") {
					lines[s.text(call.Args[0])] = true
				}
			})
		}
	}
	lines.check(t, "variables.txt")
}
