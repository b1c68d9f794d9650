package data

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/pyjson"
	"github.com/forage-rl/forage/internal/textfile"
)

// The keys of Minari's metadata that say where data comes from, and so stay true of a part of it or a merge.
var (
	minariLists = []string{"author", "author_email", "requirements"}
	minariFacts = strings.Fields("env_spec eval_env_spec algorithm_name code_permalink description " +
		"ref_min_score ref_max_score num_episodes_average_score dataset_id")
)

// keepCredits remembers those keys, from the file beside the data or the attributes that held them before 0.5.
// What is wrong with either is for the reader of the spaces to tell.
func (p *plan) keepCredits() {
	var all map[string]any
	if filepath.Base(p.file) == minariFile {
		text, _ := textfile.Read(filepath.Join(filepath.Dir(p.file), minariMetadata), maxMetadataBytes)
		_ = pyjson.Unmarshal(text, &all)
	}
	p.credits = map[string]any{}
	for _, key := range slices.Concat(minariLists, minariFacts) {
		if all[key] != nil {
			p.credits[key] = all[key]
		} else if text, _ := p.store.Text("", key); text != "" {
			p.credits[key] = text
		}
	}
}

// credit completes the metadata for a folder: with every source's authors, and the facts on which the sources that state them agree.
func (d *Dataset) credit(metadata map[string]any, dir string) {
	stated := func(key string) (values []any) {
		for _, s := range d.Sources {
			items, isList := s.credits[key].([]any)
			if !isList && s.credits[key] != nil {
				items = []any{s.credits[key]}
			}
			for _, item := range items {
				if !slices.ContainsFunc(values, func(other any) bool { return reflect.DeepEqual(item, other) }) {
					values = append(values, item)
				}
			}
		}
		return values
	}
	for _, key := range minariLists {
		if values := stated(key); values != nil {
			metadata[key] = values
		}
	}
	for _, key := range minariFacts {
		if values := stated(key); len(values) == 1 {
			metadata[key] = values[0]
		}
	}
	from, _ := d.Sources[0].credits["dataset_id"].(string)
	metadata["dataset_id"] = minariID(dir, path.Dir(from))
}

var versioned = regexp.MustCompile(`-v\d+$`)

// minariID names the dataset in an absolute folder. Minari lists only one whose id is its path below the datasets' root.
// Outside the root that is known here, the source's namespace is kept if the folder lies in one of that name.
func minariID(dir, namespace string) string {
	home, _ := os.UserHomeDir()
	root, _ := filepath.Abs(cmp.Or(os.Getenv("MINARI_DATASETS_PATH"), filepath.Join(home, ".minari", "datasets")))
	id := filepath.Base(dir)
	if below, err := filepath.Rel(root, dir); err == nil && below != "." && filepath.IsLocal(below) {
		id = filepath.ToSlash(below)
	} else if strings.HasSuffix(filepath.ToSlash(filepath.Dir(dir)), "/"+namespace) {
		id = namespace + "/" + id
	}
	if !versioned.MatchString(id) {
		id += "-v0"
	}
	return id
}
