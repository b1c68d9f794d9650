package native

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// layout is where an environment keeps things. Only torch is sure to exist.
type layout struct {
	torch  string // has libtorch's include and lib folders
	site   string // Python's site-packages
	prefix string // the venv or conda prefix
}

// probe finds the parts in the environment of a choice. It runs no program and writes nothing.
func probe(c cache, choice Choice, cudaHints []string) (*install, error) {
	env := choice.env(c)
	l, err := findLayout(env)
	if err != nil && choice.Route != RouteTorch {
		return nil, fmt.Errorf("%s is damaged; delete it and run `forage setup` again", env)
	} else if err != nil {
		return nil, err
	}
	torch, err := l.findTorch()
	if err != nil {
		return nil, err
	}
	if choice.CUDA {
		if err := l.addCUDA(torch, cudaHints); err != nil {
			return nil, err
		}
	}

	in := &install{Format: installFormat, Choice: choice, Env: c.rel(env), Parts: map[Part]*dependency{}, cache: c}
	if models := firstMatch(l.site, "gymnasium/envs/mujoco/assets"); models != "" {
		in.Models = c.rel(models)
	}
	// The first libstdc++ to be loaded serves the whole process, and the system's may be too old for conda's packages.
	var preload []string
	if cxx := firstMatch(l.prefix, "lib/libstdc++.so.6"); cxx != "" {
		preload = []string{cxx}
	}
	for part, dep := range map[Part]*dependency{Torch: torch, HDF5: l.findHDF5(), MuJoCo: l.findMuJoCo()} {
		if dep == nil {
			continue
		}
		dep.Preload = slices.Concat(preload, dep.Preload)
		for _, paths := range [][]string{dep.Libraries, dep.Includes, dep.Preload, dep.Stamps} {
			for i, path := range paths {
				paths[i] = c.rel(path)
			}
		}
		in.Parts[part] = dep
	}
	return in, nil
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

func (l layout) findHDF5() *dependency {
	library := firstMatch(l.site, "h5py.libs/libhdf5-*.so*")
	version := l.wheelVersion("h5py")
	if library != "" {
		return &dependency{Version: "of h5py " + version, Libraries: []string{library}}
	}
	// An h5py from conda, or one built from source, uses a library outside its wheel.
	if library = firstMatch(l.prefix, "lib/libhdf5.so*"); library == "" {
		return nil
	}
	return &dependency{
		Version:   headerVersion(filepath.Join(l.prefix, "include/H5public.h"), "H5_VERS_MAJOR", "H5_VERS_MINOR", "H5_VERS_RELEASE"),
		Libraries: []string{library},
	}
}

func (l layout) findMuJoCo() *dependency {
	for _, place := range [][3]string{{l.site, "mujoco/libmujoco.so.*", "mujoco/include"}, {l.prefix, "lib/libmujoco.so.*", "include"}} {
		library, include := firstMatch(place[0], place[1]), filepath.Join(place[0], place[2])
		if library != "" && exists(filepath.Join(include, "mujoco/mujoco.h")) {
			_, version, _ := strings.Cut(filepath.Base(library), ".so.")
			return &dependency{Version: version, Libraries: []string{library}, Includes: []string{include}, Stamps: []string{library}}
		}
	}
	return nil
}

func (l layout) wheelVersion(name string) string {
	info := filepath.Base(firstMatch(l.site, name+"-*.dist-info"))
	return strings.TrimSuffix(strings.TrimPrefix(info, name+"-"), ".dist-info")
}

// headerVersion joins the values of a header's macros with dots. It returns "" if one is missing.
func headerVersion(header string, macros ...string) string {
	text, _ := os.ReadFile(header)
	var numbers []string
	for _, macro := range macros {
		match := regexp.MustCompile(`#\s*define\s+` + macro + `\s+(\d+)`).FindSubmatch(text)
		if match == nil {
			return ""
		}
		numbers = append(numbers, string(match[1]))
	}
	return strings.Join(numbers, ".")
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
