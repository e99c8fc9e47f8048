package api

import (
	"net/http/httptest"
	"testing"
)

func TestFeedPutsOneGapWhereLinesWereDropped(t *testing.T) {
	f, w := newFeed(4, "gap"), httptest.NewRecorder()
	f.end()
	f.push("a", 2)
	f.push("b", 3)
	f.push("c", 1) // would fit, but would make a second gap
	f.serve(t.Context(), w)
	f.push("d", 4)
	f.serve(t.Context(), w)
	if want := "\"a\"\n\"gap\"\n\"d\"\n"; w.Body.String() != want {
		t.Errorf("got %q, want %q", w.Body, want)
	}
}
