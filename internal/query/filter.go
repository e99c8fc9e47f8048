package query

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// MaxFilter is the longest filter, in bytes.
const MaxFilter = 512

// The names in a filter that are not keys.
const (
	nameOfNode  = "node"
	nameOfValue = "value" // the first key's
	nameOfAll   = "$env"  // for keys that are not identifiers: $env["gps.fix"]
)

// functions are those whose cost is linear in their arguments, and whose result
// is no larger.
var functions = []string{
	"abs", "all", "any", "ceil", "count", "float", "floor", "int", "keys", "len", "lower",
	"max", "mean", "min", "none", "one", "round", "sum", "trim", "type", "upper", "values",
}

// filter is a compiled expression. The language has no loops, and what could
// multiply work is refused, so a run is linear in the size of the values.
type filter struct {
	program   *vm.Program
	keys      []string
	usesValue bool
}

func compileFilter(text string) (*filter, error) {
	if len(text) > MaxFilter {
		return nil, fmt.Errorf("the filter is %d bytes long, over the limit of %d: shorten it", len(text), MaxFilter)
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, badFilter(err)
	}
	var v vetting
	ast.Walk(&tree.Node, &v)
	if v.bare > 0 {
		v.err = errors.New(`$env takes a key in quotes, as $env["gps.fix"]`)
	}
	if v.err != nil {
		return nil, badFilter(v.err)
	}
	program, err := expr.Compile(text, expr.AsBool(), expr.Optimize(false))
	if err != nil {
		return nil, badFilter(err)
	}
	return &filter{program, v.keys, v.usesValue}, nil
}

func badFilter(err error) error {
	return fmt.Errorf(`the filter is not valid: %s. Write a condition such as battery < 20 && state == "flying"`, causeOf(err))
}

// causeOf leaves out the library's drawing of the place.
func causeOf(err error) string {
	if at, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Sprintf("%s, at column %d", at.Message, at.Column+1)
	}
	return err.Error()
}

// vetting collects a filter's keys, and refuses what could be costly.
type vetting struct {
	keys      []string
	usesValue bool
	bare      int // uses of $env without a constant key
	err       error
}

// Visit implements ast.Visitor.
func (v *vetting) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		v.name(n.Value)
	case *ast.MemberNode:
		base, _ := n.Node.(*ast.IdentifierNode)
		if key, ok := n.Property.(*ast.StringNode); ok && base != nil && base.Value == nameOfAll {
			v.bare--
			v.name(key.Value)
		}
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			v.noSuchFunction(n.Name)
		}
	case *ast.CallNode:
		v.noSuchFunction(n.Callee.String())
	case *ast.PredicateNode:
		if ast.Find(n.Node, repeatsWork) != nil {
			v.err = errors.New("the condition inside any, all, none, one, count or sum may use only # and constants")
		}
	case *ast.BinaryNode:
		if pattern, constant := n.Right.(*ast.StringNode); n.Operator == "matches" && (!constant || strings.Contains(pattern.Value, "{")) {
			v.err = errors.New("matches takes a pattern in quotes, without counted repeats such as {3}")
		} else if n.Operator == ".." {
			v.err = errors.New("ranges are not allowed, so compare with both ends")
		}
	case *ast.VariableDeclaratorNode:
		v.err = errors.New("let is not allowed")
	}
}

func (v *vetting) name(name string) {
	switch name {
	case nameOfNode:
	case nameOfValue:
		v.usesValue = true
	case nameOfAll:
		v.bare++
	default:
		v.keys = append(v.keys, name)
	}
}

func (v *vetting) noSuchFunction(name string) {
	v.err = fmt.Errorf("%s is not among the functions (%s)", name, strings.Join(functions, ", "))
}

func repeatsWork(node ast.Node) bool {
	switch node.(type) {
	case *ast.IdentifierNode, *ast.PredicateNode:
		return true
	}
	return false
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
	names := map[string]any{}
	for i, key := range keys {
		if values[i].JSON != nil {
			var decoded any
			if err := json.Unmarshal(values[i].JSON, &decoded); err != nil {
				return false, err
			}
			names[key] = decoded
		}
	}
	names[nameOfValue], names[nameOfNode] = names[keys[0]], node
	out, err := expr.Run(f.program, names)
	if err != nil {
		return false, fmt.Errorf("the filter does not fit this node's values: %s", causeOf(err))
	}
	return out == true, nil
}
