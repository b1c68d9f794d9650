package data

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/formats"
)

// credit completes the metadata for a folder: with every source's authors, and the facts on which the sources that state them agree.
func (d *Dataset) credit(metadata map[string]any, dir string) (err error) {
	stated := func(key string) (values []any) {
		for _, s := range d.Sources {
			items, isList := s.record.Metadata[key].([]any)
			if !isList && s.record.Metadata[key] != nil {
				items = []any{s.record.Metadata[key]}
			}
			for _, item := range items {
				if !slices.ContainsFunc(values, func(other any) bool { return reflect.DeepEqual(item, other) }) {
					values = append(values, item)
				}
			}
		}
		return values
	}
	for _, key := range formats.MinariLists {
		if values := stated(key); values != nil {
			metadata[key] = values
		}
	}
	for _, key := range formats.MinariFacts {
		if values := stated(key); len(values) == 1 {
			metadata[key] = values[0]
		}
	}
	from, _ := d.Sources[0].record.Metadata["dataset_id"].(string)
	metadata["dataset_id"], err = minariID(dir, path.Dir(from))
	return err
}

var versioned = regexp.MustCompile(`-v\d+$`)

// minariID names the dataset in an absolute folder. Minari lists only one whose id is its path below the datasets' root.
// Outside the root that is known here, the source's namespace is kept if the folder lies in one of that name.
func minariID(dir, namespace string) (string, error) {
	home, _ := os.UserHomeDir()
	root, _ := filepath.Abs(cmp.Or(os.Getenv("MINARI_DATASETS_PATH"), filepath.Join(home, ".minari", "datasets")))
	id := filepath.Base(dir)
	if below, err := filepath.Rel(root, dir); err == nil && below != "." && filepath.IsLocal(below) {
		if id = filepath.ToSlash(below); !versioned.MatchString(id) {
			return "", fmt.Errorf("among Minari's datasets a name needs a version, or Minari can list none of them; call it %s-v0", filepath.Base(dir))
		}
	} else if strings.HasSuffix(filepath.ToSlash(filepath.Dir(dir)), "/"+namespace) {
		id = namespace + "/" + id
	}
	if !versioned.MatchString(id) {
		id += "-v0"
	}
	return id, nil
}
