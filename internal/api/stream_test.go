package api

import (
	"context"
	"net/http/httptest"
	"testing"

	"manetd/client"
)

func TestFeedPutsOneGapWhereLinesWereDropped(t *testing.T) {
	f, w := newFeed(4, "gap"), httptest.NewRecorder()
	ended, end := context.WithCancel(t.Context())
	end()
	f.push("a", 2)
	f.push("b", 3)
	f.push("c", 1) // would fit, but would make a second gap
	f.serve(ended, w)
	f.push("d", 4)
	f.serve(ended, w)
	if want := "\"a\"\n\"gap\"\n\"d\"\n"; w.Body.String() != want {
		t.Errorf("got %q, want %q", w.Body, want)
	}
}

func TestSubscribersShareALineOnlyForTheSameMessage(t *testing.T) {
	var latest latestLine
	encode := func(m client.Message) []byte {
		line, err := latest.of(m)()
		if err != nil {
			t.Fatal(err)
		}
		return line
	}
	m := client.Message{From: "a", Data: []byte("x")}
	if first, second := encode(m), encode(m); &first[0] != &second[0] {
		t.Error("one message was encoded twice")
	}
	m.From = "b"
	if got, want := string(encode(m)), `{"from":"b","data":"eA=="}`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
