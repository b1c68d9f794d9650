package promises

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePrefix = "github.com/forage-rl/forage/"

// A source is a package as `go list` describes it. The module's own also have their syntax and types.
type source struct {
	ImportPath, Name, Dir, Doc, Export string
	Standard                           bool
	Imports, Deps                      []string

	CompiledGoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string

	files []*ast.File
	types *types.Package
	info  *types.Info
}

// short returns an import path without the module's name.
func short(path string) string { return strings.TrimPrefix(path, modulePrefix) }

func isOurs(path string) bool { return strings.HasPrefix(path, modulePrefix) }

func isInternal(path string) bool {
	return isOurs(path) && slices.Contains(strings.Split(path, "/"), "internal")
}

// public reports whether another module can import the package and find something in it.
func (s *source) public() bool {
	return s.Name != "main" && !isInternal(s.ImportPath) && len(s.CompiledGoFiles) > 0
}

// A module is its own packages, each after those that it imports, and by path all that they import too.
type module struct {
	own    []*source
	byPath map[string]*source
}

func (m *module) public() []*source {
	return slices.DeleteFunc(slices.Clone(m.own), func(s *source) bool { return !s.public() })
}

func load(t *testing.T) *module {
	t.Helper()
	m, err := loadOnce()
	require.NoError(t, err)
	return m
}

var loadOnce = sync.OnceValues(func() (*module, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "list", "-buildvcs=false", "-deps", "-export", "-compiled", "-json", "./...")
	cmd.Dir, cmd.Stderr = root, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, &stderr)
	}
	m, fset := &module{byPath: map[string]*source{}}, token.NewFileSet()
	compiled := importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(m.byPath[path].Export) })
	imports := importerFunc(func(path string) (*types.Package, error) {
		if isOurs(path) {
			return m.byPath[path].types, nil
		}
		return compiled.Import(path)
	})
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		s := new(source)
		if err := decoder.Decode(s); err != nil {
			return nil, err
		}
		if m.byPath[s.ImportPath] = s; !isOurs(s.ImportPath) {
			continue
		}
		m.own = append(m.own, s)
		for _, name := range s.CompiledGoFiles {
			if !filepath.IsAbs(name) {
				name = filepath.Join(s.Dir, name)
			}
			file, err := parser.ParseFile(fset, name, nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			s.files = append(s.files, file)
		}
		if err := s.typeCheck(fset, imports); err != nil {
			return nil, err
		}
	}
	return m, nil
})

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (s *source) typeCheck(fset *token.FileSet, imports types.Importer) (err error) {
	s.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	s.types, err = (&types.Config{Importer: imports}).Check(s.ImportPath, fset, s.files, s.info)
	return err
}

// sample returns a package of the module that has this code, for testing the tests.
func sample(t *testing.T, path, code string, imports ...*source) *source {
	t.Helper()
	s, fset := &source{ImportPath: modulePrefix + path}, token.NewFileSet()
	s.files = append(s.files, must(parser.ParseFile(fset, path, "package "+filepath.Base(path)+"; "+code, 0)))
	require.NoError(t, s.typeCheck(fset, importerFunc(func(path string) (*types.Package, error) {
		return imports[slices.IndexFunc(imports, func(s *source) bool { return s.ImportPath == path })].types, nil
	})))
	return s
}

// each visits the nodes of one type under a node.
func each[N ast.Node](under ast.Node, visit func(N)) {
	for node := range ast.Preorder(under) {
		if n, is := node.(N); is {
			visit(n)
		}
	}
}

// text returns the value of a constant string, or else "".
func (s *source) text(e ast.Expr) string {
	if value := s.info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}
