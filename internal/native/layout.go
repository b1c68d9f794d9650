package native

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// layout is where an environment keeps things. Only torch is sure to exist.
type layout struct {
	torch  string // has libtorch's include and lib folders
	site   string // Python's site-packages
	prefix string // the venv or conda prefix
}

// findLayout accepts a torch package, an unpacked libtorch, site-packages, a venv or a conda prefix.
func findLayout(dir string) (layout, error) {
	if _, err := os.Stat(dir); err != nil {
		return layout{}, fmt.Errorf("cannot use the PyTorch install: %w; name another with --torch DIR, or download one with --route auto", err)
	}
	// A link to the torch package has the other packages beside its target.
	if target, err := filepath.EvalSymlinks(dir); err == nil && filepath.Base(target) == "torch" {
		dir = target
	}
	const library = "lib/libtorch_cpu.so"
	const packages = "lib*/python3*/*-packages"
	found := firstMatch(dir, library, "torch/"+library, packages+"/torch/"+library)
	if found == "" {
		return layout{}, fmt.Errorf("%s holds no PyTorch (no %s); --torch takes the torch package, its site-packages or its venv", dir, library)
	}
	l := layout{torch: filepath.Dir(filepath.Dir(found))}
	if filepath.Base(l.torch) != "torch" || exists(filepath.Join(l.torch, "conda-meta")) {
		l.prefix, l.site = l.torch, firstMatch(l.torch, packages)
		return l, nil
	}
	l.site = filepath.Dir(l.torch)
	if strings.HasPrefix(filepath.Base(filepath.Dir(l.site)), "python3") {
		l.prefix = filepath.Join(l.site, "..", "..", "..")
	}
	return l, nil
}

// layout is that of the recorded environment, or an empty one if that is gone.
func (in *install) layout() layout {
	l, _ := findLayout(in.cache.abs(in.Env))
	return l
}

// matches returns the files under dir that fit the patterns, in their order. The name of dir is
// taken literally, and an empty one has no files.
func matches(dir string, patterns ...string) []string {
	if dir == "" {
		return nil
	}
	var paths []string
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range found {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func firstMatch(dir string, patterns ...string) string {
	if paths := matches(dir, patterns...); len(paths) > 0 {
		return paths[0]
	}
	return ""
}
