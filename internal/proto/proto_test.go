package proto

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSealOpensOnlyWhatItClosed(t *testing.T) {
	data := NewSeal(Key{1}, 7).Close(300, []byte("hello"))
	open := func(key Key, data []byte) ([]byte, bool) {
		p, err := ParsePacket(data)
		if err != nil {
			return nil, false
		}
		return NewSeal(key, p.Boot).Open(p)
	}
	if content, ok := open(Key{1}, data); !ok || string(content) != "hello" {
		t.Fatalf("opened as %q, %v", content, ok)
	}
	if bytes.Contains(data, []byte("hello")) {
		t.Error("the content is in the clear")
	}
	if _, ok := open(Key{2}, data); ok {
		t.Error("another key opened it")
	}
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		if _, ok := open(Key{1}, changed); ok {
			t.Errorf("it opened with byte %d changed", i)
		}
		if _, ok := open(Key{1}, data[:i]); ok {
			t.Errorf("it opened when cut to %d bytes", i)
		}
	}
}

func TestLargestPacketFits(t *testing.T) {
	if n := len(NewSeal(Key{}, 1).Close(1<<49-1, make([]byte, MaxContent))); n != MaxPacket {
		t.Fatalf("%d bytes, want %d", n, MaxPacket)
	}
}

func TestWindowAcceptsEachRecentCounterOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var w Window
	seen, top := map[uint64]bool{}, uint64(1000)
	for range 50000 {
		counter := top + random.Uint64N(640) - 600
		if random.IntN(500) == 0 {
			counter += 5000
		}
		switch got := w.Accept(counter); {
		case got && seen[counter]:
			t.Fatalf("%d was accepted twice", counter)
		case !got && !seen[counter] && counter+448 >= top:
			t.Fatalf("%d is new and within 448 of %d, but was refused", counter, top)
		}
		seen[counter], top = true, max(top, counter)
	}
}

func TestSetSurvivesTheWire(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var s Set
		span := 1 + random.IntN(MaxSet)
		for range random.IntN(1 << random.IntN(11)) {
			s.Add(random.IntN(span))
		}
		var w Writer
		w.Set(s)
		r := NewReader(w)
		if got := r.Set(); r.Err() != nil || r.More() || !got.Covers(s) || !s.Covers(got) {
			t.Fatalf("%v came back as %v (%v)", slices.Collect(s.All()), slices.Collect(got.All()), r.Err())
		}
		if len(w) > len(s)+8 {
			t.Fatalf("%d bytes for a bitmap of %d", len(w), len(s))
		}
	}
}

func TestReaderFailsOnEveryTruncation(t *testing.T) {
	var w Writer
	w.Int(-77777)
	w.Uint64(1 << 60)
	w.Millis(time.Minute)
	w.Text("n1")
	read := func(r *Reader) bool {
		a, b, c, d := r.Int(), r.Uint64(), r.Millis(), r.Name()
		return a == -77777 && b == 1<<60 && c == time.Minute && d == "n1"
	}
	if r := NewReader(w); !read(r) || r.Err() != nil {
		t.Fatal("the whole message was misread")
	}
	for i := range w {
		if r := NewReader(w[:i]); read(r) || r.Err() == nil {
			t.Errorf("no fault when cut to %d bytes", i)
		}
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"n1", "172.16.0.1", "Pad_2", "drone-02:00:00:00:00:01"} {
		if err := CheckName("node", name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "-x", "a b", "a/b", "a\n", "\x1b[2J", "=1+1", strings.Repeat("a", MaxName+1)} {
		if CheckName("node", name) == nil {
			t.Errorf("%q passed", name)
		}
	}
}

func TestTimersRunInOrderOfTimeThenSetting(t *testing.T) {
	env := NewEnv(1, 1, "a", nil, nil)
	var ran string
	after := func(d time.Duration, name string) *Timer { return env.After(d, func() { ran += name }) }
	after(2, "c")
	after(1, "a")
	after(1, "b")
	after(1, "stopped").Stop()
	after(9, "d").Within(3)
	after(8, "late").Within(20)
	env.Advance(5)
	if ran != "abcd" || env.Deadline() != 9 {
		t.Fatalf("ran %q, next at %d", ran, env.Deadline())
	}
}
