package node_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the core from the bottom up. A package may import only those on
// earlier lines, and others under its own directory.
var layers = [][]string{
	{"fmath", "proto"},
	{"device", "link"},
	{"neighbors"},
	{"backbone", "flood"},
	{"wave"},
	{"route"},
	{"broadcast", "clock", "lease", "query"},
	{"area", "geo", "token"},
	{"lock"},
	{"node"},
}

// impure are the imports and calls that would keep a seed from replaying a run.
var (
	impureImports = []string{"os", "net", "net/http", "syscall", "sync", "crypto/rand", "golang.org/x/sys/unix"}
	impureCalls   = regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)|rand\.([A-Z]\w*N|N|Int|Uint\d*|Float\d+|Perm|Shuffle))$`)
)

// layerOf returns the line and name of the core package that a directory under
// internal belongs to, or -1.
func layerOf(dir string) (int, string) {
	name, _, _ := strings.Cut(dir, "/")
	return slices.IndexFunc(layers, func(line []string) bool { return slices.Contains(line, name) }), name
}

func offences(dir string, file *ast.File) (found []string) {
	layer, name := layerOf(dir)
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		otherLayer, other := layerOf(strings.TrimPrefix(imported, "manetd/internal/"))
		if strings.HasPrefix(imported, "manetd/") && other != name && (otherLayer < 0 || otherLayer >= layer) {
			found = append(found, "imports "+imported+", which is not beneath it")
		}
		if slices.Contains(impureImports, imported) {
			found = append(found, "imports "+imported)
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			found = append(found, "starts a goroutine")
		case *ast.SelectorExpr:
			if pkg, ok := n.X.(*ast.Ident); ok && impureCalls.MatchString(pkg.Name+"."+n.Sel.Name) {
				found = append(found, "calls "+pkg.Name+"."+n.Sel.Name)
			}
		}
		return true
	})
	return found
}

func TestCoreIsLayeredAndPure(t *testing.T) {
	files := 0
	err := filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		dir := strings.TrimPrefix(path.Dir(name), "../")
		if layer, _ := layerOf(dir); err != nil || layer < 0 || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.HasSuffix(dir, "test") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			return err
		}
		files++
		for _, offence := range offences(dir, file) {
			t.Errorf("%s %s", name, offence)
		}
		return nil
	})
	if err != nil || files < 50 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestLayerCheckCatchesOffences(t *testing.T) {
	const source = `package link; import ("os"; "manetd/client"; "manetd/internal/proto"; "manetd/internal/route"); func f() { go g(time.Now(), rand.IntN(2)) }`
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	if found := offences("link", file); err != nil || len(found) != 6 {
		t.Fatalf("%q, %v", found, err)
	}
}
