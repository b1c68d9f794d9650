package promises

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The fields come from the types that the commands print, because no run shows all the optional ones.
func TestJSONFields(t *testing.T) {
	results := commandResults(load(t).byPath[modulePrefix+"cmd/cli"])
	named := map[string]map[string]any{}
	// train and act also print fields that are named only as they run.
	t.Chdir(t.TempDir())
	require.NoError(t, trainingLog(false, 1).WriteD4RL("log.hdf5"))
	named["train"] = forageJSON(t, "", strings.Fields("train iql --data log.hdf5 --env Pendulum-v1 --out run --steps 2 --device cpu --threads 1 "+
		"hidden=[4] batch_size=4 eval.episodes=1 validation.share=0.3")...)
	named["act"] = forageJSON(t, "[0, 0, 0]", "act", "run")
	named["--version"] = forageJSON(t, "", "--version")

	lines, pages := list{}, maps.Clone(helpPages(t))
	pages["forage --version"] = helpPage{} // The one flag with a result of its own.
	for name, page := range pages {
		words := strings.Fields(name)
		if len(page.commands) > 0 || words[1] == "help" || words[1] == "completion" {
			continue
		}
		last := words[len(words)-1]
		fields := shape{}
		for field, value := range named[last] {
			fields["."+field] = map[reflect.Kind]string{
				reflect.Float64: "number", reflect.String: "string", reflect.Bool: "boolean", reflect.Slice: "array", reflect.Map: "object",
			}[reflect.ValueOf(value).Kind()]
		}
		maps.Copy(fields, results[last])
		assert.NotEmpty(t, fields, "found no field of %s --json", name)
		for path, kind := range fields {
			lines.addf("%s %s: %s", name, path, kind)
		}
	}
	lines.check(t, "json.txt")
}

// commandResults finds what each command gives to printResult, by the command's own last word. A
// command is the function that makes its cobra.Command, with all that it uses but for other such functions.
func commandResults(s *source) map[string]shape {
	functions, commands := map[types.Object]*ast.FuncDecl{}, map[*ast.FuncDecl]string{}
	for _, file := range s.files {
		each(file, func(f *ast.FuncDecl) {
			functions[s.info.Defs[f.Name]] = f
			each(f, func(pair *ast.KeyValueExpr) {
				if types.ExprString(pair.Key) == "Use" {
					commands[f], _, _ = strings.Cut(s.text(pair.Value), " ")
				}
			})
		})
	}
	results := map[string]shape{}
	for constructor, name := range commands {
		if results[name] == nil {
			results[name] = shape{}
		}
		reached := []*ast.FuncDecl{constructor}
		for i := 0; i < len(reached); i++ {
			each(reached[i], func(used *ast.Ident) {
				if f := functions[s.info.Uses[used]]; f != nil && commands[f] == "" && !slices.Contains(reached, f) {
					reached = append(reached, f)
				}
			})
			each(reached[i], func(call *ast.CallExpr) {
				if types.ExprString(call.Fun) == "printResult" {
					results[name].addResult(s, reached[i], call.Args[1])
				}
			})
		}
	}
	return results
}

// A shape is the JSON type at each path, such as ".groups[].name".
type shape map[string]string

// addResult describes a value that a function prints. A map has the keys that the function spells out.
func (h shape) addResult(s *source, in *ast.FuncDecl, result ast.Expr) {
	if _, isMap := s.info.TypeOf(result).Underlying().(*types.Map); !isMap {
		h.add("", s.info.TypeOf(result), "", nil)
		delete(h, "")
		return
	}
	add := func(key, value ast.Expr, note string) {
		if s.text(key) != "" {
			h.add("."+s.text(key), s.info.TypeOf(value), note, nil)
		}
	}
	addLiteral := func(e ast.Expr) {
		if literal, is := e.(*ast.CompositeLit); is {
			for _, pair := range literal.Elts {
				add(pair.(*ast.KeyValueExpr).Key, pair.(*ast.KeyValueExpr).Value, "")
			}
		}
	}
	addLiteral(result)
	each(in, func(assign *ast.AssignStmt) {
		if entry, is := assign.Lhs[0].(*ast.IndexExpr); is && types.ExprString(entry.X) == types.ExprString(result) {
			add(entry.Index, assign.Rhs[0], ", or absent")
		} else if types.ExprString(assign.Lhs[0]) == types.ExprString(result) {
			addLiteral(assign.Rhs[0])
		}
	})
}

// add describes what encoding/json makes of a type. A type inside itself ends the descent.
func (h shape) add(path string, t types.Type, note string, within []types.Type) {
	if slices.Contains(within, t) {
		return
	}
	within = append(within, t)
	has := func(method string) bool { return types.NewMethodSet(t).Lookup(nil, method) != nil }
	kind := "anything"
	switch under := t.Underlying().(type) {
	case *types.Pointer:
		h.add(path, under.Elem(), cmp.Or(note, ", or null"), within)
		return
	case *types.Basic:
		kind = map[types.BasicInfo]string{types.IsBoolean: "boolean", types.IsInteger: "integer", types.IsFloat: "number", types.IsString: "string"}[under.Info()&^(types.IsUnsigned|types.IsUntyped)]
		if has("MarshalJSON") { // A number that may not be finite.
			note = ", or null" + strings.TrimPrefix(note, ", or null")
		}
	case *types.Map:
		kind = "object"
		h.add(path+".*", under.Elem(), "", within)
	case interface{ Elem() types.Type }:
		kind = "array"
		h.add(path+"[]", under.Elem(), "", within)
	case *types.Struct:
		if !has("MarshalJSON") {
			kind = "object"
			h.addFields(path, under, within)
		}
	}
	h[path] = kind + note
}

func (h shape) addFields(path string, s *types.Struct, within []types.Type) {
	own := shape{}
	for i := range s.NumFields() {
		field := s.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ",")
		switch inner := structOf(field.Type()); {
		case name == "" && field.Embedded() && inner != nil:
			h.addFields(path, inner, within)
		case name == "-" || !field.Exported():
		case strings.Contains(options, "omit"):
			own.add(path+"."+cmp.Or(name, field.Name()), field.Type(), ", or absent", within)
		default:
			own.add(path+"."+cmp.Or(name, field.Name()), field.Type(), "", within)
		}
	}
	maps.Copy(h, own) // They hide those that are embedded.
}

func TestResultsAreTracedToTheirCommands(t *testing.T) {
	s := sample(t, "cli", strings.ReplaceAll(`
		type Command struct{ Use string; Run func() }
		type base struct{ OK bool 'json:"ok"' }
		type row struct{ Mean *float64 'json:"mean"'; Note string 'json:"note,omitempty"'; Skipped int 'json:"-"' }
		type table struct{ base; Rows []row 'json:"rows"'; Counts map[string]int; hidden int }
		func printResult(*Command, any) {}
		func show() { printResult(nil, &table{}) }
		func report() *Command { return &Command{Use: "report DIR", Run: show} }
		func train() *Command {
			report()
			fields := map[string]any{"steps": 1}
			fields["stopped_by"] = ""
			return &Command{Use: "train", Run: func() { printResult(nil, fields) }}
		}`, "'", "`"))
	assert.Equal(t, map[string]shape{
		"report": {
			".ok": "boolean", ".rows": "array", ".rows[]": "object", ".rows[].mean": "number, or null",
			".rows[].note": "string, or absent", ".Counts": "object", ".Counts.*": "integer",
		},
		"train": {".steps": "integer", ".stopped_by": "string, or absent"},
	}, commandResults(s))
}
