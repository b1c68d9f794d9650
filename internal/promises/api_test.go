package promises

import (
	"fmt"
	"go/types"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A name that was recorded stays promised when the manual stops showing it.
func TestGoAPI(t *testing.T) {
	all := describeAPI(load(t).public()...).lines
	promised := all.shownIn(manualCode(t))
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(testdata, "api.txt"))))) {
		if line = strings.TrimSpace(line); all[line] {
			promised[line] = true
		}
	}
	promised.check(t, "api.txt")
}

// api describes what packages export.
type api struct {
	lines list
	// leaks are the places that name a type which a user cannot.
	leaks list
	// names holds the public aliases of such types. With one, a user can.
	names map[*types.TypeName]string
	place string // what is being described
}

func describeAPI(packages ...*source) *api {
	a := &api{lines: list{}, leaks: list{}, names: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, s := range packages {
		a.lines.addf("%s package %s", short(s.ImportPath), s.types.Name())
		for _, name := range s.types.Scope().Names() {
			if object := s.types.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}
	for _, object := range exported {
		if _, isType := object.(*types.TypeName); isType {
			if named, is := types.Unalias(object.Type()).(*types.Named); is && hidden(named.Obj()) && a.names[named.Obj()] == "" {
				a.names[named.Obj()] = qualified(object)
			}
		}
	}
	for _, object := range exported {
		a.object(object)
	}
	return a
}

func hidden(name *types.TypeName) bool {
	return name.Pkg() != nil && (isInternal(name.Pkg().Path()) || !name.Exported())
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return short(object.Pkg().Path()) + "." + object.Name()
}

func (a *api) object(object types.Object) {
	name := qualified(object)
	a.place = name
	switch o := object.(type) {
	case *types.Const:
		a.lines.addf("%s const %s = %s", name, a.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		a.value(name, "var", o.Type())
	case *types.Func:
		a.lines.addf("%s %s", name, a.spell(o.Type()))
	case *types.TypeName:
		if o.IsAlias() && a.spell(o.Type()) != name {
			a.lines.addf("%s type = %s", name, a.spell(o.Type()))
		} else {
			a.namedType(name, types.Unalias(o.Type()).(*types.Named))
		}
	}
}

func (a *api) namedType(name string, t *types.Named) {
	kind := "type" + a.typeParameters(t.TypeParams())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		a.value(name, kind, under)
	case *types.Interface:
		a.lines.addf("%s %s %s", name, kind, a.contract(under))
	default:
		a.lines.addf("%s %s %s", name, kind, a.spell(under))
	}
	// A method of values is also one of pointers, so it has both lines.
	for receiver, of := range map[string]types.Type{"method": t, "pointer method": types.NewPointer(t)} {
		for method := range types.NewMethodSet(of).Methods() {
			if a.place = name + "." + method.Obj().Name(); method.Obj().Exported() {
				a.lines.addf("%s %s %s", a.place, receiver, a.spell(method.Type()))
			}
		}
	}
}

// contract names all of an interface's methods in one line, which therefore changes when one is
// added. That breaks no user only if an unexported method already keeps them from implementing it.
func (a *api) contract(t *types.Interface) string {
	if !t.IsMethodSet() {
		return a.spell(t)
	}
	var names []string
	for method := range t.Methods() {
		if !method.Exported() {
			return "sealed interface"
		}
		names = append(names, method.Name())
	}
	return "interface of exactly {" + strings.Join(names, ", ") + "}"
}

// value describes a variable, a field or a struct type. A struct has a line for each field, so that it may gain some.
func (a *api) value(name, kind string, t types.Type) {
	a.place = name
	s, isStruct := t.(*types.Struct)
	if !isStruct {
		a.lines.addf("%s %s %s", name, kind, a.spell(t))
		return
	}
	a.lines.addf("%s %s struct", name, kind)
	if types.Comparable(s) {
		a.lines.addf("%s is comparable", name)
	}
	for candidate := range fieldNames(s, map[types.Type]bool{}) {
		object, path, _ := types.LookupFieldOrMethod(s, true, nil, candidate)
		field, isField := object.(*types.Var)
		if !isField {
			continue // It is ambiguous, or a method hides it.
		}
		a.value(name+"."+candidate, "field", field.Type())
		holder := s
		for _, i := range path[:len(path)-1] {
			holder = structOf(holder.Field(i).Type())
		}
		if len(path) == 1 { // A composite literal cannot set a promoted field.
			a.lines.addf("%s.%s is declared", name, candidate)
		}
		if tag, _, _ := strings.Cut(reflect.StructTag(holder.Tag(path[len(path)-1])).Get("json"), ","); tag != "" && tag != "-" {
			a.lines.addf("%s.%s json %q", name, candidate, tag)
		}
	}
}

// fieldNames returns the exported names of a struct's fields, and of those of all that it embeds.
func fieldNames(s *types.Struct, seen map[types.Type]bool) list {
	names := list{}
	for field := range s.Fields() {
		if field.Exported() {
			names[field.Name()] = true
		}
		if inner := structOf(field.Type()); field.Embedded() && inner != nil && !seen[inner] {
			seen[inner] = true
			for name := range fieldNames(inner, seen) {
				names[name] = true
			}
		}
	}
	return names
}

// structOf returns the struct that a type is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	if pointer, is := t.Underlying().(*types.Pointer); is {
		t = pointer.Elem()
	}
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// spell writes a type without what a caller cannot depend on, such as the names of parameters.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.Named:
		name := qualified(t.Obj())
		if public := a.names[t.Obj()]; public != "" {
			name = public
		} else if hidden(t.Obj()) {
			a.leaks.addf("%s names %s", a.place, name)
		}
		if t.TypeArgs().Len() > 0 {
			name += "[" + joined(t.TypeArgs().Types(), a.spell) + "]"
		}
		return name
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.spell(t.Elem()))
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + a.spell(t.Elem())
	case *types.Struct:
		return "struct{" + joined(t.Fields(), func(f *types.Var) string { return f.Name() + " " + a.spell(f.Type()) }) + "}"
	case *types.Union:
		return "union{" + joined(t.Terms(), func(term *types.Term) string {
			return map[bool]string{true: "~"}[term.Tilde()] + a.spell(term.Type())
		}) + "}"
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
		parts := joined(t.Methods(), func(m *types.Func) string { return m.Name() + " " + a.spell(m.Type()) })
		if !t.IsMethodSet() {
			parts = strings.TrimSuffix(joined(t.EmbeddedTypes(), a.spell)+"; "+parts, "; ")
		}
		return "interface{" + parts + "}"
	case *types.Signature:
		return a.signature(t)
	}
	panic(fmt.Sprintf("cannot spell the type %T", t))
}

func (a *api) signature(t *types.Signature) string {
	spelled := "func" + a.typeParameters(t.TypeParams()) + "(" + joined(t.Params().Variables(), func(v *types.Var) string {
		if t.Variadic() && v == t.Params().At(t.Params().Len()-1) {
			return "..." + strings.TrimPrefix(a.spell(v.Type()), "[]")
		}
		return a.spell(v.Type())
	}) + ")"
	results := joined(t.Results().Variables(), func(v *types.Var) string { return a.spell(v.Type()) })
	if t.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(spelled + " " + results)
}

func (a *api) typeParameters(parameters *types.TypeParamList) string {
	if parameters.Len() == 0 {
		return ""
	}
	return "[" + joined(parameters.TypeParams(), func(p *types.TypeParam) string { return a.spell(p) + " " + a.spell(p.Constraint()) }) + "]"
}

func joined[T any](items iter.Seq[T], spell func(T) string) string {
	var parts []string
	for item := range items {
		parts = append(parts, spell(item))
	}
	return strings.Join(parts, ", ")
}

func TestOnlyABreakTakesALineFromTheAPI(t *testing.T) {
	for _, c := range []struct {
		before, after string
		gone          []string
	}{
		{"func F(n int) {}", "func F(count int) {}; func G() {}", nil},
		{"func F() {}", "func f() {}", []string{"p.F func()"}},
		{"func F(...int) {}", "func F([]int) {}", []string{"p.F func(...int)"}},
		{"func F(func(a byte)) {}", "func F(func(b uint8)) {}", nil},
		{"func F[A any](A) {}", "func F[B any](B) {}", nil},
		{"func F[A ~int | ~uint](A) {}", "func F[A ~int](A) {}", []string{"p.F func[T0 interface{union{~int, ~uint}}](T0)"}},
		{"const C = 1", "const C = 2", []string{"p.C const untyped int = 1"}},
		{"var V int", "var V int64", []string{"p.V var int"}},
		{"type I interface{ A() }", "type I interface{ A(); B() }", []string{"p.I type interface of exactly {A}"}},
		{"type I interface{ A() }", "type I interface{ A(); b() }", []string{"p.I type interface of exactly {A}"}},
		{"type I interface{ A(); b() }", "type I interface{ A(); b(); C() }", nil},
		{"type S struct{ In struct{ A int } }", "type S struct{ In struct{ A, B int }; C int }", nil},
		{"type S struct{ A int }", "type S struct{ A int; b []int }", []string{"p.S is comparable"}},
		{"type S struct{ A int `json:\"a\"` }", "type S struct{ A int `json:\"b\"` }", []string{`p.S.A json "a"`}},
		{"type e struct{ A int }; type S struct{ *e }", "type e struct{ a int }; type S struct{ *e }", []string{"p.S.A field int"}},
		{"type S struct{ A int }", "type e struct{ A int }; type S struct{ e }", []string{"p.S.A is declared"}},
		{"type e int; func (*e) M() {}; type S struct{ e }", "type e int; type S struct{ e }", []string{"p.S.M pointer method func()"}},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", []string{"p.T.M method func()"}},
		{"type T int; func (*T) M() {}", "type T int; func (T) M() {}", nil},
		{"type T struct{ A int }; func F(T) {}", "type t struct{ A int }; type T = t; func F(t) {}", nil},
	} {
		gone := describeAPI(sample(t, "p", c.before)).lines.without(describeAPI(sample(t, "p", c.after)).lines)
		assert.ElementsMatch(t, c.gone, gone, "from %s to %s", c.before, c.after)
	}
}

func TestInternalTypesAreFoundInSignatures(t *testing.T) {
	inner := sample(t, "internal/in", "type A struct{ B *B }; type B int; type C int")
	p := sample(t, "p", `import "`+inner.ImportPath+`"
		type A = in.A; func Named(in.A) {}; func Deep(map[string]func() []in.C) {}; func private(in.C) {}`, inner)
	assert.Equal(t, []string{"p.A.B names internal/in.B", "p.Deep names internal/in.C"}, describeAPI(p).leaks.without(nil))
}
