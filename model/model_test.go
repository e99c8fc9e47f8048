// Package model holds Promela models of the lock's safety rules, and has spin
// check them.
package model

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"manetd/internal/testbed/need"
)

// Rules that take more than the model's default bounds to show.
var bounds = map[string][]string{"WITHOUT_ADDRESSEE": {"-DNODES=3", "-DENTRIES=1"}}

func TestModelsHold(t *testing.T) {
	for _, args := range [][]string{{"leases.pml"}, {"wave.pml"}, {"tokens.pml"}, {"tokens.pml", "-DNODES=3", "-DENTRIES=2"}, {"roaming.pml"}} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			t.Parallel()
			out := verify(t, args[0], args[1:], "-O1")
			if !strings.Contains(out, "errors: 0") || strings.Contains(out, "too small") || strings.Contains(out, "not completed") {
				t.Fatalf("the search did not cover every state without an error:\n%s", out)
			}
			t.Log(regexp.MustCompile(`\d+ states, stored`).FindString(out))
		})
	}
}

func TestEveryRuleIsNeeded(t *testing.T) {
	files, _ := filepath.Glob("*.pml")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		rules := regexp.MustCompile(`WITHOUT_[A-Z_]+`).FindAllString(string(text), -1)
		if slices.Sort(rules); len(rules) == 0 {
			t.Errorf("%s names no rule", file)
		}
		for _, rule := range slices.Compact(rules) {
			t.Run(file+"/"+rule, func(t *testing.T) {
				t.Parallel()
				// Breadth first, since a counterexample is short.
				if out := verify(t, file, append([]string{"-D" + rule}, bounds[rule]...), "-DBFS"); !strings.Contains(out, "assertion violated") {
					t.Errorf("no counterexample:\n%s", out)
				}
			})
		}
	}
}

// verify builds a model's verifier, runs it and returns what it printed.
func verify(t *testing.T, file string, defines []string, compilerFlag string) string {
	t.Helper()
	spin, gcc, dir := need.Program(t, "spin"), need.Program(t, "gcc"), t.TempDir()
	path, err := filepath.Abs(file)
	if err != nil {
		t.Fatal(err)
	}
	var out []byte
	for _, args := range [][]string{
		slices.Concat([]string{spin}, defines, []string{"-a", path}),
		{gcc, compilerFlag, "-w", "-DSAFETY", "-DNOFAIR", "-DNOREDUCE", "-o", "pan", "pan.c"},
		{"./pan", "-m100000", "-w21", "-n"},
	} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		if out, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	return string(out)
}
