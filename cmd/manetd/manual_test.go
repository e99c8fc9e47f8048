package main

import (
	"strings"
	"testing"
)

func TestManPageHasNestedCommandsAndTheirFlags(t *testing.T) {
	page := manPage(rootCommand())
	for _, want := range []string{".SS manetd locks define NAME", `\fB\-\-key\-file\fR`, "(default 6268)", `\fB\-\-json\fR`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if got, want := roff(".so a\n.so b\n'c \\n"), "\\&.so a\n\\&.so b\n\\(aqc \\en"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
