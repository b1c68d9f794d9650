package sweep

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// name gives the run its group and its folder. Both hold everything that could set it apart, so
// they stay the same when tasks, algorithms, seeds or a grid's values are added.
func (p *planner) name(run *planned, algo string, point config.Settings, place string) error {
	var shown string
	run.Group, shown = run.describe(algo, point)
	run.Folder = fmt.Sprintf("%s_%s_seed%d", plainName(run.Task, 70), plainName(shown, 100), run.Seed)

	// Some file systems take no notice of case.
	key := strings.ToLower(run.Folder)
	if first, taken := p.folders[key]; taken {
		return fmt.Errorf("%s: two runs would be named %s (the other is from %s); remove the repeated seed or value, or rename a task", place, run.Folder, first)
	}
	p.folders[key] = place
	return nil
}

// describe returns the name of the run's algorithm at a point, for a group and for a folder.
func (r *planned) describe(algo string, point config.Settings) (group, folder string) {
	parts, shown := []string{algo}, []string{algo}
	for _, setting := range point {
		value := r.values[cmp.Or(r.config.Algorithm.Aliases[setting.Key], setting.Key)]
		text := config.Format(value) // 3e-4 and 0.0003 are one value.
		_, isPath := r.pathKeys[setting.Key]
		if _, isText := value.(string); isText || isPath {
			text = setting.Text()
		}
		parts, shown = append(parts, setting.Key+"="+text), append(shown, setting.Key+"="+keypath.MapItems(text, lastName))
	}
	return strings.Join(parts, " "), strings.Join(shown, "_")
}

// lastName keeps an absolute path out of a folder's name, which reports show. A hash keeps it distinct.
func lastName(_ int, item string) string {
	if !filepath.IsAbs(item) {
		return item
	}
	return fmt.Sprintf("%s-%.3x", filepath.Base(item), sha256.Sum256([]byte(item)))
}

// plainName returns text as part of a file name that a shell takes as it is. Where that loses
// something, a hash of the text keeps it distinct.
func plainName(text string, limit int) string {
	whole := text
	if !strings.Contains(text, "[[") {
		whole = strings.NewReplacer("=[", "=", "]", "").Replace(text)
	}
	name := strings.Join(strings.FieldsFunc(whole, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._=+,-", r)
	}), "-")
	name = strings.TrimLeft(name, ".=+-")
	if name == whole && name != "" && len(name) <= limit {
		return name
	}
	name = strings.ToValidUTF8(name[:min(len(name), limit)], "")
	return fmt.Sprintf("%s-%.3x", cmp.Or(name, "x"), sha256.Sum256([]byte(text)))
}
