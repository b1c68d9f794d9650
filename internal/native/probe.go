package native

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// probe finds the parts in the environment of a choice. It runs no program and writes nothing.
func probe(c cache, choice Choice, cudaHints []string) (*install, error) {
	env := choice.env(c)
	var torch *dependency
	l, err := findLayout(env)
	if err == nil {
		torch, err = l.findTorch()
	}
	hdf5, mujoco, models := l.findHDF5(), l.findMuJoCo(), firstMatch(l.site, "gymnasium/envs/mujoco/assets")
	// A download had every part, but clusters purge files that nobody has read of late.
	if choice.Route != RouteTorch && (err != nil || hdf5 == nil || mujoco == nil || models == "") {
		return nil, fmt.Errorf("%s has lost some of its files; delete it and run `forage setup` again", env)
	} else if err != nil {
		return nil, err
	}
	if choice.CUDA {
		if err := l.addCUDA(torch, cudaHints); err != nil {
			return nil, err
		}
	}

	in := &install{Format: installFormat, Choice: choice, Env: c.rel(env), Parts: map[Part]*dependency{}, cache: c}
	if models != "" {
		in.Models = c.rel(models)
	}
	// The first libstdc++ to be loaded serves the whole process, and the system's may be too old for conda's packages.
	var preload []string
	if cxx := firstMatch(l.prefix, "lib/libstdc++.so.6"); cxx != "" {
		preload = []string{cxx}
	}
	for part, dep := range map[Part]*dependency{Torch: torch, HDF5: hdf5, MuJoCo: mujoco} {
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

func (l layout) findHDF5() *dependency {
	library := firstMatch(l.site, "h5py.libs/libhdf5-*.so*")
	if library != "" {
		return &dependency{Version: "of h5py " + l.wheelVersion("h5py"), Libraries: []string{library}}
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
