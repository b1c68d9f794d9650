package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxCompilers bounds memory: a compiler that reads libtorch's headers takes about a gigabyte.
const maxCompilers = 4

// findCompiler returns the command that compiles C++, and C as well.
func findCompiler() ([]string, error) {
	names, options := []string{"g++", "c++"}, []string(nil)
	if named := strings.Fields(os.Getenv("CXX")); len(named) > 0 {
		names, options = named[:1], named[1:]
	}
	found := findPrograms(names...)
	if len(found) == 0 {
		return nil, fmt.Errorf("the C++ compiler %s was not found; install g++, or name another in CXX", names[0])
	}
	return slices.Concat(found[:1], options), nil
}

// withStandardOf leaves our C++ standard out of the flags if the user's CXX names one.
func withStandardOf(compiler, flags []string) []string {
	isStandard := func(flag string) bool { return strings.HasPrefix(flag, "-std=") && strings.Contains(flag, "++") }
	if slices.ContainsFunc(compiler, isStandard) {
		return slices.DeleteFunc(flags, isStandard)
	}
	return flags
}

// build compiles the object files that the cache lacks and links the shim, unless it is there.
func (s *shim) build(ctx context.Context, log func(string)) error {
	if len(s.units) == 0 || exists(s.path()) {
		return nil
	}
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	return s.cache.make(ctx, s.path(), string(s.part), log, func(w *workspace) error { return s.compile(ctx, w, compiler, log) })
}

func (s *shim) compile(ctx context.Context, w *workspace, compiler []string, log func(string)) error {
	for name, text := range s.files {
		path := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			return err
		}
	}
	version, err := w.run(ctx, slices.Concat(compiler, []string{"--version"}))
	if err != nil {
		return err
	}
	// produce gives the compiler's output its name only once it is whole.
	produce := func(ctx context.Context, target string, args ...string) error {
		partial := filepath.Join(w.dir, filepath.Base(target))
		if _, err := w.run(ctx, slices.Concat(compiler, args, []string{"-o", partial})); err != nil {
			return err
		}
		return publish(partial, target)
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxCompilers))
	var objects []string
	for _, unit := range s.units {
		object := s.cache.abs("objects/" + digest(compiler, version, s.unitKey(unit)) + ".o")
		objects = append(objects, object)
		group.Go(func() error {
			if exists(object) || groupCtx.Err() != nil {
				return groupCtx.Err()
			}
			log(fmt.Sprintf("Compiling %s/%s", s.part, unit))
			return produce(groupCtx, object, append(withStandardOf(compiler, s.compileFlags(unit)), "-c", s.cache.rel(filepath.Join(w.dir, unit)))...)
		})
	}
	if err = group.Wait(); err == nil {
		err = produce(ctx, s.path(), append(objects, s.linkFlags()...)...)
	}
	if err != nil {
		return fmt.Errorf("cannot build against %s %s: %w", s.part.title(), s.dep.Version, err)
	}
	return nil
}
