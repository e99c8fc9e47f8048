package query

import (
	"math"
	"math/bits"

	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	maxLevel = 1 << 12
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

func (q spec) encode() (w proto.Writer) {
	w.Count(len(q.keys))
	for _, key := range q.keys {
		w.Text(key)
	}
	w.Millis(q.life)
	w.Uint32(q.members)
	if q.asked == len(q.keys) && q.where == "" && q.aggregate == NoAggregate && q.hops == 0 && q.threshold == (Threshold{}) && !q.steady {
		return w // every node repeats it, so a plain query leaves out the options
	}
	w.Count(q.asked)
	w.Text(q.where)
	w.Byte(byte(q.aggregate))
	w.Count(q.hops)
	writeFloat(&w, q.threshold.Absolute)
	writeFloat(&w, q.threshold.Percent)
	w.Bool(q.steady)
	return w
}

func decodeSpec(wire []byte) (q spec, err error) {
	r := proto.NewReader(wire)
	for range r.Count(MaxKeys) {
		q.keys = append(q.keys, r.Name())
	}
	q.life, q.members, q.asked = min(r.Millis(), maxAttempt), r.Uint32(), len(q.keys)
	if r.More() {
		q.asked, q.where, q.aggregate, q.hops = r.Count(len(q.keys)), r.Text(), Aggregate(r.Count(int(Mean))), r.Count(MaxHops)
		q.threshold, q.steady = Threshold{readFloat(r), readFloat(r)}, r.Bool()
	}
	if q.asked == 0 || len(wire) > maxSpec+64 {
		r.Fail()
	}
	return q, r.Err()
}

// invite spreads phase one, and tells the sender's place in the tree.
type invite struct {
	id       queryID
	parent   proto.NodeID
	level    int            // in the tree; fixed, so that reports which go to a lower level cannot loop
	distance int            // the fewest hops to the issuer that the sender knows of
	spec     []byte         // passed on as it came, with whatever a later release added
	entry    *entry         // from a leaf: a node that expects no children
	silent   []proto.NodeID // in a repeat: the neighbours that the sender still waits to hear
}

func (m invite) encode() proto.Writer {
	w := m.id.encode()
	w.Node(m.parent)
	w.Count(m.level)
	w.Count(m.distance)
	w.Bytes(m.spec)
	w.Nodes(m.silent)
	if w.Bool(m.entry != nil); m.entry != nil {
		m.entry.encode(&w)
	}
	return w
}

func decodeInvite(r *proto.Reader) invite {
	m := invite{id: decodeID(r), parent: r.Node(), level: r.Count(maxLevel), distance: r.Count(maxLevel), spec: r.Bytes(), silent: r.Nodes(link.MaxReliable)}
	if r.Bool() {
		m.entry = new(decodeEntry(r))
	}
	return m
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
	w.Nodes(m.nodes)
	w.Bool(m.again)
	w.Bytes(m.spec)
	return w
}

func decodeRecall(r *proto.Reader) recall {
	return recall{decodeID(r), phase(r.Count(int(reading))), r.Nodes(link.MaxReliable), r.Bool(), r.Bytes()}
}
