package query

import (
	"encoding/json"

	"manetd/internal/link"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const maxCause = 200

// who names a node by its address or, if that is zero, by its place in the
// issuer's list of members.
type who struct {
	node  proto.NodeID
	place int
}

func (n who) encode(w *proto.Writer) {
	if n.node == 0 {
		w.Count(n.place + 1)
		return
	}
	w.Count(0)
	w.Node(n.node)
}

func decodeWho(r *proto.Reader) who {
	if place := r.Count(wave.MaxMembers); place > 0 {
		return who{place: place - 1}
	}
	return who{node: r.Node()}
}

// entry enrols a node. A later edition replaces an earlier one.
type entry struct {
	who
	edition uint64
	name    string // empty if the issuer knows it
	// Its leads are neighbours that the issuer should hear from too: by address,
	// or by their places in a list of members that the two share.
	leads  []proto.NodeID
	places proto.Set
}

// plain reports whether the node's place says it all.
func (e entry) plain() bool {
	return e.node == 0 && e.edition == 1 && len(e.leads) == 0 && len(e.places) == 0
}

func (e entry) size() int { return 8 + len(e.name) + 4*len(e.leads) + setSize(e.places) }

func setSize(s proto.Set) int { return min(len(s), 2*s.Len()) }

func (e entry) encode(w *proto.Writer) {
	e.who.encode(w)
	if e.plain() {
		w.Uint(0)
		return
	}
	w.Uint(e.edition)
	w.Text(e.name)
	w.Nodes(e.leads)
	w.Set(e.places)
}

func decodeEntry(r *proto.Reader) entry {
	e := entry{who: decodeWho(r), edition: r.Uint()}
	if e.edition == 0 {
		e.edition = 1
		return e
	}
	e.name, e.leads, e.places = r.Text(), r.Nodes(link.MaxReliable), r.Set()
	if e.name != "" && proto.CheckName("node", e.name) != nil {
		r.Fail()
	}
	return e
}

type outcome uint8

const (
	matched outcome = iota
	unmatched
	lacking
	omitted
	failed
)

// answer is what one node says in phase two.
type answer struct {
	who
	name    string // unless it goes by its place: its entry may never reach the issuer
	outcome outcome
	changed bool
	has     uint64 // a bit for each key
	values  []Value
	cause   string
}

// An answer's outcome, whether it changed, and its keys share one number.
const (
	outcomeMask = 7
	flagChanged = 8
	hasShift    = 4
)

func (a answer) encode(w *proto.Writer) {
	if a.who.encode(w); a.node != 0 {
		w.Text(a.name)
	}
	head := a.has<<hasShift | uint64(a.outcome)
	if a.changed {
		head |= flagChanged
	}
	w.Uint(head)
	if a.outcome == failed {
		w.Text(a.cause)
	}
	w.Count(len(a.values))
	for _, v := range a.values {
		w.Bytes(v.JSON)
		w.Uint(v.Version)
	}
}

func decodeAnswer(r *proto.Reader) answer {
	a := answer{who: decodeWho(r)}
	if a.node != 0 {
		a.name = r.Name()
	}
	head := r.Uint()
	a.outcome, a.changed, a.has = outcome(head&outcomeMask), head&flagChanged != 0, head>>hasShift
	if a.outcome > failed {
		r.Fail()
	}
	if a.outcome == failed {
		a.cause = r.Text()
	}
	for range r.Count(MaxKeys) {
		v := Value{r.Bytes(), r.Uint()}
		if len(v.JSON) == 0 {
			v.JSON = nil
		} else if !json.Valid(v.JSON) {
			r.Fail()
		}
		a.values = append(a.values, v)
	}
	return a
}

// report carries entries or answers towards the issuer.
type report struct {
	id      queryID
	phase   phase
	final   bool      // the sender waits for no more children
	plain   proto.Set // the places of the plain entries
	entries []entry
	answers []answer
	totals  []Total // over exactly these answers
}

// size is about the length of the encoding.
func (m report) size() int {
	n := setSize(m.plain)
	for _, e := range m.entries {
		n += e.size()
	}
	for _, a := range m.answers {
		n += 8 + len(a.name) + len(a.cause)
		for _, v := range a.values {
			n += 3 + len(v.JSON)
		}
	}
	return n
}

func (m report) encode() proto.Writer {
	w := m.id.encode()
	w.Byte(byte(m.phase))
	w.Bool(m.final)
	if m.phase == enrolling {
		w.Set(m.plain)
		w.Count(len(m.entries))
		for _, e := range m.entries {
			e.encode(&w)
		}
		return w
	}
	w.Count(len(m.answers))
	for _, a := range m.answers {
		a.encode(&w)
	}
	w.Count(len(m.totals))
	for _, t := range m.totals {
		w.Count(t.Count)
		writeFloat(&w, t.Value)
	}
	return w
}

func decodeReport(r *proto.Reader) report {
	m := report{id: decodeID(r), phase: phase(r.Count(int(reading))), final: r.Bool()}
	if m.phase == enrolling {
		m.plain = r.Set()
		for n := r.Len(); n > 0 && r.Err() == nil; n-- {
			m.entries = append(m.entries, decodeEntry(r))
		}
		return m
	}
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		m.answers = append(m.answers, decodeAnswer(r))
	}
	for range r.Count(MaxKeys) {
		m.totals = append(m.totals, Total{r.Count(maxNodes), readFloat(r)})
	}
	return m
}
