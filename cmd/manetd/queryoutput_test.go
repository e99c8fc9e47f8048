package main

import (
	"encoding/json"
	"strings"
	"testing"

	"manetd/client"
)

func TestValueNeverBecomesAFormula(t *testing.T) {
	for value, want := range map[string]string{
		`"=1+1"`: "'=1+1", `" @SUM(A1)"`: "' @SUM(A1)", `"-2+3"`: "'-2+3", `"a;+1"`: "a;'+1",
		`"\t=1"`: `\t=1`, `-4.5`: "-4.5", `"ready"`: "ready", `{"a":1}`: `{"a":1}`, `null`: "null",
	} {
		if got := csvCell(json.RawMessage(value)); got != want {
			t.Errorf("%s became %s, not %s", value, got, want)
		}
	}
}

func TestValueNeverControlsTheTerminal(t *testing.T) {
	value := json.RawMessage("\"\\u001b[2J\\n\u009b\u202e\"")
	r := client.QueryResult{
		Keys: []string{"v"}, Results: []client.NodeValues{{Node: "a", Value: value}},
		Errors: []client.NodeError{{Node: "b", Error: "\x1b[2J"}},
	}
	var out strings.Builder
	if err := writeResultTable(&out, r); err != nil {
		t.Fatal(err)
	}
	writeSummary(&out, r)
	out.WriteString(csvCell(value) + safeJSON(string(value)))
	if strings.ContainsAny(out.String(), "\x1b\u009b\u202e") || !strings.Contains(out.String(), `\x1b[2J\n`) {
		t.Errorf("printed %q", out.String())
	}
}
