package query

import (
	"encoding/json"
	"math"
	"math/bits"

	"manetd/internal/proto"
)

const (
	maxLevel = 1 << 12
	maxCause = 200
)

type queryID struct {
	issuer proto.NodeID
	serial uint64
}

func (id queryID) encode() (w proto.Writer) {
	w.Node(id.issuer)
	w.Uint(id.serial)
	return w
}

func decodeID(r *proto.Reader) queryID { return queryID{r.Node(), r.Uint()} }

type phase uint8

const (
	enrolling phase = iota
	reading
)

// A float's low bytes are mostly zero, so reversed it makes a short varint.
func writeFloat(w *proto.Writer, v float64) { w.Uint(bits.ReverseBytes64(math.Float64bits(v))) }
func readFloat(r *proto.Reader) float64     { return math.Float64frombits(bits.ReverseBytes64(r.Uint())) }

func writeNodes(w *proto.Writer, ids []proto.NodeID) {
	w.Count(len(ids))
	for _, id := range ids {
		w.Node(id)
	}
}

func readNodes(r *proto.Reader) (ids []proto.NodeID) {
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		ids = append(ids, r.Node())
	}
	return ids
}

func (q spec) encode() (w proto.Writer) {
	w.Count(len(q.keys))
	for _, key := range q.keys {
		w.Text(key)
	}
	w.Count(q.asked)
	w.Text(q.where)
	w.Byte(byte(q.aggregate))
	w.Count(q.hops)
	writeFloat(&w, q.threshold.Absolute)
	writeFloat(&w, q.threshold.Percent)
	w.Bool(q.steady)
	w.Millis(q.life)
	w.Uint32(q.members)
	return w
}

func decodeSpec(wire []byte) (q spec, err error) {
	r := proto.NewReader(wire)
	for range r.Count(MaxKeys) {
		q.keys = append(q.keys, r.Name())
	}
	q.asked, q.where, q.aggregate, q.hops = r.Count(len(q.keys)), r.Text(), Aggregate(r.Count(int(Mean))), r.Count(MaxHops)
	q.threshold = Threshold{readFloat(r), readFloat(r)}
	q.steady, q.life, q.members = r.Bool(), min(r.Millis(), maxAttempt), r.Uint32()
	if q.asked == 0 || len(wire) > maxSpec+64 {
		r.Fail()
	}
	return q, r.Err()
}

// invite spreads phase one, and tells the sender's place in the tree.
type invite struct {
	id       queryID
	parent   proto.NodeID
	level    int    // in the tree; fixed, so that reports which go to a lower level cannot loop
	distance int    // the fewest hops to the issuer that the sender knows of
	spec     []byte // passed on as it came, with whatever a later release added
}

func (m invite) encode() proto.Writer {
	w := m.id.encode()
	w.Node(m.parent)
	w.Count(m.level)
	w.Count(m.distance)
	w.Bytes(m.spec)
	return w
}

func decodeInvite(r *proto.Reader) invite {
	return invite{decodeID(r), r.Node(), r.Count(maxLevel), r.Count(maxLevel), r.Bytes()}
}

// recall names the nodes that the issuer still waits for.
type recall struct {
	id    queryID
	phase phase
	nodes []proto.NodeID
	again bool   // an earlier recall brought nothing
	spec  []byte // in phase one
}

func (m recall) encode() proto.Writer {
	w := m.id.encode()
	w.Byte(byte(m.phase))
	writeNodes(&w, m.nodes)
	w.Bool(m.again)
	w.Bytes(m.spec)
	return w
}

func decodeRecall(r *proto.Reader) recall {
	return recall{decodeID(r), phase(r.Count(int(reading))), readNodes(r), r.Bool(), r.Bytes()}
}

// entry enrols a node. A later edition replaces an earlier one.
type entry struct {
	node    proto.NodeID
	edition uint64
	name    string // empty if the issuer knows it
	// Its leads are neighbours that the issuer should hear from too: by address,
	// or by their places in a list of members that the two share.
	leads  []proto.NodeID
	places proto.Set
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
	node    proto.NodeID
	outcome outcome
	changed bool
	has     uint64 // a bit for each key
	values  []Value
	cause   string
}

// report carries entries or answers towards the issuer.
type report struct {
	id      queryID
	phase   phase
	final   bool // the sender waits for no more children
	entries []entry
	answers []answer
	totals  []Total // over exactly these answers
}

// size is about the length of the encoding.
func (m report) size() (n int) {
	for _, e := range m.entries {
		n += 8 + len(e.name) + 4*len(e.leads) + min(len(e.places), 2*e.places.Len())
	}
	for _, a := range m.answers {
		n += 8 + len(a.cause)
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
	w.Count(len(m.entries))
	for _, e := range m.entries {
		w.Node(e.node)
		w.Uint(e.edition)
		w.Text(e.name)
		writeNodes(&w, e.leads)
		w.Set(e.places)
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

func (a answer) encode(w *proto.Writer) {
	w.Node(a.node)
	w.Byte(byte(a.outcome))
	w.Bool(a.changed)
	w.Uint(a.has)
	if a.outcome == failed {
		w.Text(a.cause)
	}
	w.Count(len(a.values))
	for _, v := range a.values {
		w.Bytes(v.JSON)
		w.Uint(v.Version)
	}
}

func decodeReport(r *proto.Reader) report {
	m := report{id: decodeID(r), phase: phase(r.Count(int(reading))), final: r.Bool()}
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		e := entry{r.Node(), r.Uint(), r.Text(), readNodes(r), r.Set()}
		if e.name != "" && proto.CheckName("node", e.name) != nil {
			r.Fail()
		}
		m.entries = append(m.entries, e)
	}
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		m.answers = append(m.answers, decodeAnswer(r))
	}
	for range r.Count(MaxKeys) {
		m.totals = append(m.totals, Total{r.Count(maxNodes), readFloat(r)})
	}
	return m
}

func decodeAnswer(r *proto.Reader) answer {
	a := answer{node: r.Node(), outcome: outcome(r.Count(int(failed))), changed: r.Bool(), has: r.Uint()}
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
