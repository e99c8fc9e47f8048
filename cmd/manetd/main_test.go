package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"manetd": main}) }

// The scripts here start no daemon. Those that need one are in internal/e2e.
func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata/script"}) }

func TestTablesShowAnyTextAsText(t *testing.T) {
	var out strings.Builder
	table := newTable(&out)
	table.row("a\tb\n", "\x1b[2J\u009b\u202e", "caf\u00e9 \xff", "", true, errors.New("x\r"), []int{1})
	if err := table.flush(); err != nil {
		t.Fatal(err)
	}
	if want := `a\tb\n  \x1b[2J\u009b\u202e  café \xff  -  yes  x\r  [1]` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
