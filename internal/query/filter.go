package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	starjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// MaxFilter is the longest filter, in bytes.
const MaxFilter = 512

// The names in a filter that are not keys.
const (
	nameOfNode   = "node"
	nameOfValue  = "value"  // the first key's
	nameOfValues = "values" // for keys that are not identifiers: values["gps.fix"]
	nameOfNumber = "number" // guards arithmetic; a filter cannot name it
)

// These cost time in proportion to their arguments, and give nothing larger.
var (
	functions = []string{"abs", "all", "any", "float", "int", "len", "max", "min", "type"}
	methods   = []string{"endswith", "get", "keys", "lower", "startswith", "strip", "upper", "values"}
)

// filter is one Starlark expression without loops, so each part of it runs once.
type filter struct {
	tree      syntax.Expr
	keys      []string
	usesValue bool
	err       error
}

func compileFilter(text string) (*filter, error) {
	if len(text) > MaxFilter {
		return nil, fmt.Errorf("the filter is %d bytes long, over the limit of %d: shorten it", len(text), MaxFilter)
	}
	f := &filter{}
	if f.tree, f.err = new(syntax.FileOptions).ParseExpr("", spellOut(text), 0); f.err == nil {
		f.tree = f.vet(f.tree)
	} else if at, ok := errors.AsType[syntax.Error](f.err); ok {
		f.err = errors.New(at.Msg)
	}
	if f.err != nil {
		return nil, fmt.Errorf(`the filter %q is not valid (%w): write a condition such as battery < 20 and state == "flying"`, text, f.err)
	}
	return f, nil
}

// spellOut puts a filter on one line, and turns &&, || and ! into Starlark's words.
func spellOut(text string) string {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		c, pair := text[i], text[i:min(i+2, len(text))]
		word := text[i : i+1]
		switch {
		case quote != 0 && c == '\\', pair == "!=":
			word, i = pair, i+1
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case pair == "&&":
			word, i = " and ", i+1
		case pair == "||":
			word, i = " or ", i+1
		case c == '!':
			word = " not "
		case c == '\r' || c == '\n':
			word = " "
		}
		out.WriteString(word)
	}
	return strings.TrimSpace(out.String())
}

// vet collects the keys, and refuses all that is not known to be cheap. It
// returns the expression as it is to be run.
func (f *filter) vet(e syntax.Expr) syntax.Expr {
	switch e := e.(type) {
	case *syntax.Literal:
	case *syntax.Ident:
		return f.name(e.Name)
	case *syntax.ParenExpr:
		e.X = f.vet(e.X)
	case *syntax.ListExpr:
		f.vetAll(e.List)
	case *syntax.TupleExpr:
		f.vetAll(e.List)
	case *syntax.CondExpr:
		e.Cond, e.True, e.False = f.vet(e.Cond), f.vet(e.True), f.vet(e.False)
	case *syntax.UnaryExpr:
		if e.Op == syntax.STAR || e.Op == syntax.STARSTAR {
			f.err = fmt.Errorf("%s cannot start an argument", e.Op)
		}
		e.X = f.vet(e.X)
	case *syntax.BinaryExpr:
		f.vetOperation(e)
	case *syntax.DotExpr:
		return index(f.vet(e.X), e.Name.Name)
	case *syntax.IndexExpr:
		base, _ := e.X.(*syntax.Ident)
		if key, ok := e.Y.(*syntax.Literal); ok && key.Token == syntax.STRING && base != nil && base.Name == nameOfValues {
			return f.key(key.Value.(string))
		}
		e.X, e.Y = f.vet(e.X), f.vet(e.Y)
	case *syntax.CallExpr:
		f.vetCall(e)
	default:
		f.err = errors.New("loops, slices, dictionaries and lambdas are not allowed")
	}
	return e
}

func (f *filter) vetAll(list []syntax.Expr) {
	for i := range list {
		list[i] = f.vet(list[i])
	}
}

func (f *filter) vetOperation(e *syntax.BinaryExpr) {
	e.X, e.Y = f.vet(e.X), f.vet(e.Y)
	switch e.Op {
	case syntax.AND, syntax.OR, syntax.IN, syntax.NOT_IN, syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE:
	case syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT, syntax.AMP:
		// On text and lists these could build gigabytes.
		guard := func(x syntax.Expr) syntax.Expr {
			return &syntax.CallExpr{Fn: &syntax.Ident{Name: nameOfNumber}, Args: []syntax.Expr{x}}
		}
		e.X, e.Y = guard(e.X), guard(e.Y)
	default:
		f.err = fmt.Errorf("%s is not among the operators", e.Op)
	}
}

func (f *filter) vetCall(e *syntax.CallExpr) {
	f.vetAll(e.Args)
	if method, ok := e.Fn.(*syntax.DotExpr); ok && slices.Contains(methods, method.Name.Name) {
		method.X = f.vet(method.X)
	} else if function, ok := e.Fn.(*syntax.Ident); !ok || !slices.Contains(functions, function.Name) {
		f.err = fmt.Errorf("it may call only the functions %s and the methods %s", strings.Join(functions, ", "), strings.Join(methods, ", "))
	}
}

func (f *filter) name(name string) syntax.Expr {
	switch name {
	case "true", "True":
		name = "True"
	case "false", "False":
		name = "False"
	case "null", "None":
		name = "None"
	case nameOfValue:
		f.usesValue = true
	case nameOfNode:
	default:
		return f.key(name)
	}
	return &syntax.Ident{Name: name}
}

func (f *filter) key(key string) syntax.Expr {
	f.keys = append(f.keys, key)
	return index(&syntax.Ident{Name: nameOfValues}, key)
}

func index(x syntax.Expr, key string) syntax.Expr {
	return &syntax.IndexExpr{X: x, Y: &syntax.Literal{Token: syntax.STRING, Value: key}}
}

// lacks reports whether a value that the filter needs is absent.
func (f *filter) lacks(keys []string, values []Value) bool {
	for i, key := range keys {
		if values[i].JSON == nil && (i == 0 && f.usesValue || slices.Contains(f.keys, key)) {
			return true
		}
	}
	return false
}

func (f *filter) matches(node string, keys []string, values []Value) (bool, error) {
	thread, byKey := &starlark.Thread{}, starlark.NewDict(len(keys))
	names := starlark.StringDict{nameOfNode: starlark.String(node), nameOfValues: byKey, nameOfNumber: starlark.NewBuiltin("arithmetic", onlyNumber)}
	for i, key := range keys {
		if values[i].JSON == nil {
			continue
		}
		decoded, err := starlark.Call(thread, starjson.Module.Members["decode"], starlark.Tuple{starlark.String(values[i].JSON)}, nil)
		if err == nil {
			err = byKey.SetKey(starlark.String(key), decoded)
		}
		if err != nil {
			return false, err
		}
		if i == 0 {
			names[nameOfValue] = decoded
		}
	}
	out, err := starlark.EvalExprOptions(&syntax.FileOptions{}, thread, f.tree, names)
	if err != nil {
		return false, fmt.Errorf("the filter does not fit this node's values: %w", err)
	}
	if _, ok := out.(starlark.Bool); !ok {
		return false, fmt.Errorf("the filter gives a result of type %s, not true or false: compare it with something", out.Type())
	}
	return out == starlark.True, nil
}

// onlyNumber passes a number on. A long integer becomes a float, so that products stay small.
func onlyNumber(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	switch n := args[0].(type) {
	case starlark.Float:
		return n, nil
	case starlark.Int:
		if _, fits := n.Int64(); !fits {
			return n.Float(), nil
		}
		return n, nil
	}
	return nil, fmt.Errorf("arithmetic takes numbers, not a %s", args[0].Type())
}
