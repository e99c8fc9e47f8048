package mobility

import (
	"fmt"
	"strings"
	"testing"
)

func TestDOTAsPeopleWriteIt(t *testing.T) {
	const chain = "[a b 3] [{0 1 false 0} {1 2 false 0}]"
	for text, want := range map[string]string{
		"graph{a--b--3}": chain,
		"\ufeffMy mesh\r\n\r\nSTRICT GRAPH \"m\"\r\n{\r\n a -- \"b\"\r\n b -- 3;\r\n}\r\n":                                chain,
		"# made by hand\rgraph g { // one\r node [shape=box][x=-1.5]; rankdir=LR /* two */\r a--b [label=\"\\N\"] b--3 }": chain,
		"digraph { a -> b [ETX=2]; c }":  "[a b c] [{0 1 true 2}]",
		"graph {\n subgraph s { a } }":   `f:2: "subgraph" is not understood`,
		"graph {\n\n a -- { b c } }":     `f:3: "{" is not understood`,
		"graph { a:n -- b }":             `":" is not understood`,
		"graph { a -- b [etx=\"1,5\"] }": `etx "1,5" is not a number`,
		"graph { a -- b [label=":         "has no end",
		"graph { a -- \"b }":             "not terminated",
		"graph { a -- b } graph { c }":   "give one graph",
		"graph { }":                      "no nodes",
	} {
		plan, err := Parse("f", []byte(text))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(plan.Names, plan.Edges)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
