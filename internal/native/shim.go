package native

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed csrc
var embedded embed.FS

// sources holds csrc/PART for each shim. Tests put small ones in its place.
var sources fs.FS = embedded

// shim is the recipe for one of our libraries.
type shim struct {
	part  Part
	dep   *dependency
	cache cache
	files map[string]string // contents by name
	units []string          // the files to compile
	// common is the key of all that every object file depends on: headers, flags and the dependency.
	common string
}

func (in *install) shim(part Part) *shim {
	s := &shim{part: part, dep: in.Parts[part], cache: in.cache, files: map[string]string{}}
	common := []string{s.dep.Version}
	if part == Torch {
		// A user's PyTorch may have been upgraded since the record was written.
		common[0] = torchVersion(s.cache.abs(s.dep.Includes[0]))
	}
	for _, stamp := range s.dep.Stamps {
		if info, err := os.Stat(s.cache.abs(stamp)); err == nil {
			common = append(common, fmt.Sprint(info.Size()))
		}
	}
	// Embedded files cannot fail to be read, and a part without a folder has no units.
	dir := path.Join("csrc", string(part))
	_ = fs.WalkDir(sources, dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(sources, file)
		name := strings.TrimPrefix(file, dir+"/")
		s.files[name] = string(text)
		switch path.Ext(name) {
		case ".cc", ".c":
			s.units = append(s.units, name)
		case ".md":
		case ".cuh":
			// GPU code is compiled at run time, so the library holds it as a string.
			s.files[name+".text"] = `R"text(` + string(text) + `)text"`
			fallthrough
		default:
			common = append(common, name, string(text))
		}
		return err
	})
	s.common = digest(common)
	return s
}

// compileFlags are for a compiler that runs in the cache folder. There is no -march, because
// other machines may share the cache: kernels choose their instructions at run time.
func (s *shim) compileFlags(unit string) []string {
	flags := []string{"-x", "c", "-std=gnu11"}
	if path.Ext(unit) == ".cc" {
		flags = []string{cxxStandard(s.dep.Version)}
	}
	// libtorch is built with NDEBUG, which changes the layout of some of its classes.
	flags = append(flags, "-O2", "-DNDEBUG", "-fPIC")
	if s.part == Torch {
		flags = append(flags, "-fopenmp", "-fvisibility=hidden")
	} else {
		// Gymnasium's arithmetic has no fused multiply-adds, and we match its steps.
		flags = append(flags, "-ffp-contract=off")
	}
	for _, define := range s.dep.Defines {
		flags = append(flags, "-D"+define)
	}
	for _, include := range s.dep.Includes {
		flags = append(flags, "-isystem", include)
	}
	return flags
}

// linkFlags has no -fopenmp, which would add the compiler's OpenMP runtime beside libtorch's.
func (s *shim) linkFlags() []string {
	// libtorch_cuda only registers kernels, so the linker would think it unneeded.
	flags := []string{"-shared", "-Wl,--no-undefined", "-Wl,--disable-new-dtags", "-Wl,--no-as-needed"}
	var dirs []string
	for _, library := range s.dep.Libraries {
		flags = append(flags, library)
		dir := filepath.Dir(library)
		if !filepath.IsAbs(dir) {
			dir = "$ORIGIN/../" + dir
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
			flags = append(flags, "-Xlinker", "-rpath="+dir)
		}
	}
	return append(flags, "-Wl,--as-needed", "-ldl", "-pthread")
}

func (s *shim) unitKey(unit string) string {
	return digest(s.common, s.compileFlags(unit), unit, s.files[unit])
}

// path returns where the finished library is. It leaves out the compiler, which a machine
// that only loads the library need not have.
func (s *shim) path() string {
	keys := []string{s.common}
	for _, unit := range s.units {
		keys = append(keys, s.unitKey(unit))
	}
	return s.cache.abs(fmt.Sprintf("lib/%s-%s.so", s.part, digest(keys, s.linkFlags())))
}
