package native

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// findLibrary returns the path of a library that libtorch needs, or "".
func (l layout) findLibrary(name string) string {
	if name == "" {
		return ""
	}
	paths := slices.Concat(
		matches(l.torch, "lib/"+name),
		matches(l.site, "torch.libs/"+name, "nvidia/*/lib/"+name),
		matches(l.prefix, "lib/"+name, "targets/*/lib/"+name))
	for _, toolkit := range toolkits() {
		paths = append(paths, matches(toolkit, "lib64/"+name)...)
	}
	if len(paths) == 0 {
		return systemLibrary(name)
	}
	return paths[0]
}

// systemLibrary looks where the dynamic loader would.
func systemLibrary(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if path := firstMatch(dir, name); filepath.IsAbs(path) {
			return path
		}
	}
	return firstMatch("/usr", "lib64/"+name, "lib/*-linux-gnu/"+name, "lib/"+name)
}

func firstWithPrefix(names []string, prefixes ...string) string {
	for _, name := range names {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return name
			}
		}
	}
	return ""
}

func readELF[T any](path string, read func(*elf.File) (T, error)) (result T, err error) {
	file, err := elf.Open(path)
	if err == nil {
		defer file.Close()
		result, err = read(file)
	}
	if err != nil {
		err = fmt.Errorf("%s is not a Linux library (%w); reinstall PyTorch", path, err)
	}
	return result, err
}

func neededLibraries(path string) ([]string, error) {
	return readELF(path, (*elf.File).ImportedLibraries)
}

// stringABI returns the value of _GLIBCXX_USE_CXX11_ABI that libc10 was compiled with. Only its own symbols tell,
// since the wheels of PyTorch 2.6 use the old strings, yet export parts of libstdc++ that have the new ones.
func stringABI(path string) (string, error) {
	symbols, err := readELF(path, (*elf.File).DynamicSymbols)
	for _, s := range symbols {
		if strings.HasPrefix(s.Name, "_ZN3c10") && strings.Contains(s.Name, "__cxx11") {
			return "1", err
		}
	}
	return "0", err
}
