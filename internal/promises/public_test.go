package promises

import (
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

func TestUsersCanNameEveryTypeInTheAPI(t *testing.T) {
	for _, leak := range describeAPI(load(t).public()...).leaks.without(nil) {
		t.Errorf("%s, which is internal or unexported", leak)
	}
}
