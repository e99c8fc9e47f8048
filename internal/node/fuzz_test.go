package node_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"manetd/internal/decode"
	"manetd/internal/link"
	"manetd/internal/proto"
	"manetd/internal/testbed/budget"
	"manetd/internal/testbed/sim"
)

// moment is the arrival of a frame in a story.
type moment struct {
	story story
	frame int
}

// survey plays the stories undisturbed. It returns the first and last moment at
// which each kind of message arrives, in the first story that has it and in
// those of locks, where one kind carries every algorithm's messages.
func survey(t testing.TB) (moments []moment, seen map[string]bool) {
	seen = map[string]bool{}
	for _, s := range stories {
		net, decoder := s.start(t), decode.New([]proto.Key{sim.MeshKey})
		frames, frame := map[string][]int{}, 0
		net.Filter = func(_ *sim.Host, p sim.Packet) bool {
			for _, m := range decoder.Packet(p.Data).Messages {
				for _, layer := range append(m.Within, decode.Layer{Kind: m.Kind}) {
					frames[layer.Kind] = append(frames[layer.Kind], frame)
				}
			}
			frame++
			return true
		}
		net.Run(seconds(s.seconds))
		var chosen []int
		for kind, at := range frames {
			if !seen[kind] || kind == "lock.algorithm" || kind == "lock.hand-off" || kind == "lease.raft" {
				seen[kind], chosen = true, append(chosen, at[0], at[len(at)/2], at[len(at)-1])
			}
		}
		slices.Sort(chosen)
		for _, frame := range slices.Compact(chosen) {
			moments = append(moments, moment{s, frame})
		}
	}
	return moments, seen
}

// An edit is six bytes: which message of the frame, where in it (two), how, with
// what value, and how many frames on the next edit falls.
const editSize = 6

func edit(content, e []byte) []byte {
	var messages []proto.Enclosed
	for r := proto.NewReader(content); r.More(); {
		kind, body := r.Message()
		messages = append(messages, proto.Enclosed{Kind: kind, Body: body})
	}
	if len(messages) == 0 {
		return content
	}
	m, place, value := &messages[int(e[0])%len(messages)], int(binary.BigEndian.Uint16(e[1:])), e[4]
	at := place % (len(m.Body) + 1)
	before, after := m.Body[:at], m.Body[min(at+1, len(m.Body)):]
	here := m.Body[at : len(m.Body)-len(after)]
	switch e[3] % 12 {
	case 0, 1:
		here = []byte{value}
	case 2, 3:
		here = []byte{value % 4}
	case 4, 5:
		here = []byte{append(slices.Clip(here), 0)[0] + value%8 - 4}
	case 6:
		here = binary.AppendUvarint(nil, 1<<(value%65)-uint64(value>>7))
	case 7:
		here = slices.Concat([]byte{value}, here)
	case 8:
		here, after = nil, after[min(int(value), len(after)):]
	case 9: // as long as a frame allows
		after = bytes.Repeat(m.Body[at:], link.MaxMessage/(len(after)+1))
	case 10:
		messages = append(messages, proto.Enclosed{Kind: m.Kind + proto.Kind(value%2*value), Body: m.Body})
	case 11:
		return slices.Concat(content[:place%len(content)], []byte{value}, content[place%len(content)+1:])
	}
	m.Body = slices.Concat(before, here, after)
	m.Body = m.Body[:min(len(m.Body), max(len(m.Body)+proto.MaxContent-len(content)-2, 0), link.MaxMessage)]
	var w proto.Writer
	for _, m := range messages {
		w.Message(m.Kind, m.Body)
	}
	return w
}

// storm is far more frames than any story has.
const storm = 10_000

// tamper plays a story, and from the moment on edits its frames under the seal.
// They are real frames in their true order, so they pass the checks of sequence,
// identity and state that made-up ones would fail.
func (m moment) tamper(t testing.TB, edits []byte) {
	net, skip, end := m.story.start(t), m.frame, seconds(m.story.seconds)
	net.Filter = func(to *sim.Host, p sim.Packet) bool {
		if skip < -storm {
			t.Fatalf("the frames never end, such as %v", decode.New([]proto.Key{sim.MeshKey}).Packet(p.Data).Messages)
		}
		if skip--; skip >= 0 || len(edits) < editSize {
			return true
		}
		packet, _ := proto.ParsePacket(p.Data)
		seal := proto.NewSeal(sim.MeshKey, packet.Boot)
		content, _ := seal.Open(packet)
		for ; skip < 0 && len(edits) >= editSize; edits = edits[editSize:] {
			content, skip = edit(content, edits), int(edits[5]%4)-1
		}
		if len(edits) < editSize {
			end = min(end, net.Now()+2*time.Second)
		}
		p.Data = seal.Close(packet.Counter, content)
		to.Inject(p)
		return false
	}
	for net.Step(end) {
	}
	for _, h := range net.Hosts {
		h.Do(func() { h.Node.Problems() })
	}
}

// FuzzMessage reaches every parser behind the seal. A key holder can upset the
// mesh with well-formed lies, so all that is asked is no panic, no hang and no
// great allocation.
func FuzzMessage(f *testing.F) {
	moments, _ := survey(f)
	random := rand.NewChaCha8([32]byte{})
	for i := range moments {
		edits := make([]byte, editSize<<(i%7))
		_, _ = random.Read(edits)
		f.Add(uint16(i), edits)
	}
	f.Fuzz(func(t *testing.T, start uint16, edits []byte) {
		budget.Limit(t, 64)
		moments[int(start)%len(moments)].tamper(t, edits)
	})
}

func TestTheFuzzedStoriesUseNearlyEveryKind(t *testing.T) {
	_, seen := survey(t)
	var missed []proto.Kind
	for kind := range proto.Kind(255) {
		if kind.Service() != "unknown" && !seen[kind.String()] && kind.String() != "link.to" {
			missed = append(missed, kind)
		}
	}
	// A few kinds mend rare losses, and come and go with the timing of the rest.
	if t.Log("missed:", missed); len(missed) > 5 {
		t.Error("add a story that uses those")
	}
}
