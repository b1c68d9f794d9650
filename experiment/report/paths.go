package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/internal/shell"
)

// A report is passed on to other people, so it holds no absolute path.

// shortenNames takes those out of the names of tasks and groups.
func shortenNames(m *manifest.Manifest) {
	task, group := shortNames(), shortNames()
	for i := range m.Tasks {
		m.Tasks[i].Name = task(m.Tasks[i].Name)
	}
	for i, run := range m.Runs {
		m.Runs[i].Task, m.Runs[i].Group = task(run.Task), group(run.Group)
	}
	for i := range m.Searches {
		s := &m.Searches[i]
		s.Task, s.Name, s.Winner = task(s.Task), group(s.Name), group(s.Winner)
		for n := range s.Trials {
			s.Trials[n].Group = group(s.Trials[n].Group)
		}
	}
}

// shortNames returns a function that shortens the paths in a name, and keeps different names different.
func shortNames() func(string) string {
	given, taken := map[string]string{}, map[string]bool{}
	return func(name string) string {
		if short, has := given[name]; has {
			return short
		}
		short := keypath.ShortenAll(name)
		for n := 2; taken[short]; n++ {
			short = fmt.Sprintf("%s (%d)", keypath.ShortenAll(name), n)
		}
		given[name], taken[short] = short, true
		return short
	}
}

// commandLine writes a command with its paths shortened.
func commandLine(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		key, value, isPair := strings.Cut(word, "=")
		switch {
		case filepath.IsAbs(word):
			words[i] = keypath.Shorten(word)
		case isPair && filepath.IsAbs(value):
			words[i] = key + "=" + keypath.Shorten(value)
		default:
			words[i] = keypath.ShortenAll(word)
		}
	}
	return shell.Line(words...)
}
