package mobility

import (
	"errors"
	"fmt"
	"strings"
	"text/scanner"
)

// dotReader reads the flat part of Graphviz's language: nodes, chains of edges and attributes.
type dotReader struct {
	scanner.Scanner
	kind rune // of the present token
	text string
	err  error
	file topologyFile
	seen map[nodeID]bool
}

// edgeToken is the kind of -- and ->.
const edgeToken = scanner.Comment - 1

func parseDOT(data []byte) (*Plan, error) {
	r := &dotReader{file: topologyFile{Metric: "ETX"}, seen: map[nodeID]bool{}}
	r.Init(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))))
	r.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	r.IsIdentRune = func(c rune, _ int) bool {
		return c == '_' || c == '.' || c > 127 || '0' <= c && c <= '9' || 'a' <= c|32 && c|32 <= 'z'
	}
	r.Error = func(_ *scanner.Scanner, message string) {
		if message != "invalid char escape" { // DOT has escapes of its own
			r.fail(errors.New(message + ": mend the DOT there"))
		}
	}
	for r.next(); r.kind != '{' && r.kind != scanner.EOF; {
		r.next()
	}
	for r.next(); r.kind != '}' && r.err == nil; {
		r.statement()
	}
	if r.next(); r.kind != scanner.EOF {
		r.fail(errors.New("there is more after the graph: give one graph"))
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.file.plan("DOT")
}

func (r *dotReader) fail(err error) {
	if r.err == nil {
		r.err = &lineError{err, r.Pos().Line}
	}
}

func (r *dotReader) next() {
	r.kind = r.Scan()
	r.text = r.TokenText()
	switch {
	case r.kind == '#':
		for r.Peek() != '\n' && r.Peek() != scanner.EOF {
			r.Next()
		}
		r.kind = ';'
	case r.kind == '-' && (r.Peek() == '-' || r.Peek() == '>'):
		r.kind, r.text = edgeToken, "-"+string(r.Next())
	case r.kind == '-':
		r.kind = r.Scan()
		r.text += r.TokenText()
	}
}

func (r *dotReader) id() string {
	text := r.text
	switch {
	case r.kind == scanner.String:
		text = strings.ReplaceAll(strings.TrimSuffix(text[1:], `"`), `\"`, `"`)
	case r.kind == scanner.EOF:
		r.fail(errors.New("the graph has no end: close it with }"))
	case r.kind != scanner.Ident || strings.EqualFold(text, "subgraph"):
		r.fail(fmt.Errorf(`%.40q is not understood here: write nodes and edges like a -- "b-2" [etx=1.5], without subgraphs, ports or HTML`, text))
	}
	r.next()
	return text
}

func (r *dotReader) statement() {
	if r.kind == ';' || r.kind == ',' {
		r.next()
		return
	}
	word := strings.ToLower(r.text)
	from := nodeID(r.id())
	if r.kind == '=' {
		r.next()
		r.id()
		return
	}
	if word == "graph" || word == "node" || word == "edge" {
		r.cost()
		return
	}
	r.node(from)
	first := len(r.file.Links)
	for r.kind == edgeToken && r.err == nil {
		link := topologyLink{Source: from, oneWay: r.text == "->"}
		r.next()
		link.Target = nodeID(r.id())
		from = link.Target
		r.node(from)
		if r.file.Links = append(r.file.Links, link); len(r.file.Links) > MaxEdges {
			r.fail(errTooManyLinks)
		}
	}
	cost := r.cost()
	for i := range r.file.Links[first:] {
		r.file.Links[first+i].Cost = cost
	}
}

func (r *dotReader) node(id nodeID) {
	if !r.seen[id] {
		r.seen[id], r.file.Nodes = true, append(r.file.Nodes, topologyNode{id})
	}
	if len(r.seen) > MaxNodes {
		r.fail(errTooManyNodes)
	}
}

// cost reads any lists of attributes, and returns the one named etx.
func (r *dotReader) cost() (etx cost) {
	for r.kind == '[' && r.err == nil {
		for r.next(); r.kind != ']' && r.err == nil; {
			if r.kind == ',' || r.kind == ';' {
				r.next()
			} else if key := r.id(); r.kind == '=' {
				r.next()
				if value := r.id(); strings.EqualFold(key, "etx") {
					var n numbers
					if etx = cost(n.read("etx", value, 1, 1e6)); n.err != nil {
						r.fail(n.err)
					}
				}
			}
		}
		r.next()
	}
	return etx
}
