package promises

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPublicPackagesHaveAComment(t *testing.T) {
	for _, s := range load(t).public() {
		if !strings.HasPrefix(s.Doc, "Package "+s.Name+" ") {
			t.Errorf("%s has no comment that starts with \"Package %s\"", short(s.ImportPath), s.Name)
		}
	}
}

func TestPublicPackagesHaveACheckedExample(t *testing.T) {
	for _, s := range load(t).public() {
		if !slices.ContainsFunc(slices.Concat(s.TestGoFiles, s.XTestGoFiles), func(name string) bool {
			file := must(parser.ParseFile(token.NewFileSet(), filepath.Join(s.Dir, name), nil, parser.ParseComments))
			return slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" })
		}) {
			t.Errorf("%s has no Example with an \"Output:\" comment", short(s.ImportPath))
		}
	}
}

// A reader must be able to copy an example into a module of their own.
func TestExamplesUseNothingInternal(t *testing.T) {
	for _, s := range load(t).public() {
		for _, name := range slices.Concat(s.TestGoFiles, s.XTestGoFiles) {
			file := must(parser.ParseFile(token.NewFileSet(), filepath.Join(s.Dir, name), nil, parser.ParseComments))
			for _, e := range doc.Examples(file) {
				where := filepath.Join(short(s.ImportPath), name) + ": Example" + e.Name
				if e.Play == nil {
					t.Errorf("%s is inside its package, or uses a name from another file", where)
					continue
				}
				ast.Inspect(e.Play, func(node ast.Node) bool {
					if spec, is := node.(*ast.ImportSpec); is && strings.Contains(spec.Path.Value, "/internal/") {
						t.Errorf("%s uses %s", where, spec.Path.Value)
					}
					return true
				})
			}
		}
	}
}

func TestUsersCanNameEveryTypeInTheAPI(t *testing.T) {
	for _, leak := range describeAPI(load(t).public()...).leaks.without(nil) {
		t.Errorf("%s, which is internal or unexported", leak)
	}
}
