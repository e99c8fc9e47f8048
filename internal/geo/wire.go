package geo

import (
	"math"
	"time"

	"manetd/internal/device"
	"manetd/internal/link"
	"manetd/internal/proto"
)

// The engine's messages.
var (
	KindCall  = proto.NewKind(190, "geo", "call")
	KindReply = proto.NewKind(191, "geo", "reply")
)

// MaxData is what a call has room for beside its own fields and the longest trail.
const MaxData = link.MaxMessage - 250

const (
	centimetres = 100
	maxCell     = 1 << 20
	maxStride   = 32
	maxLife     = time.Minute
)

// name tells broadcasts apart.
type name struct {
	origin proto.NodeID
	seq    uint64
}

func (n name) append(w *proto.Writer) {
	w.Node(n.origin)
	w.Uint(n.seq)
}

func readName(r *proto.Reader) name { return name{r.Node(), r.Uint()} }

// pick makes a node the representative of an adjacent cell.
type pick struct {
	toward direction
	node   proto.NodeID
}

// call is what a cell's representative sends in its turn: the paper's N and D
// messages, which may share a frame.
type call struct {
	name
	plan    Plan
	left    time.Duration // until the broadcast ends
	from    cell
	density density
	probe   probe
	picks   []pick
	trail   trail  // of DFS; its empty cells are listed only beside a pick
	data    []byte // may be left out unless there are picks
}

func (c *call) encode() (w proto.Writer) {
	c.append(&w)
	w.Byte(byte(c.plan.Approach))
	c.plan.Centre.Append(&w)
	w.Count(int(math.Round(c.plan.Side * centimetres)))
	w.Count(c.plan.Stride)
	w.Count(int(c.plan.Slot.Microseconds()))
	w.Millis(c.left)
	w.Int(int64(c.from.x))
	w.Int(int64(c.from.y))
	w.Count(int(c.density))
	w.Byte(byte(c.probe.cells))
	w.Count(c.probe.lo)
	w.Count(c.probe.hi)
	w.Count(len(c.picks))
	for _, p := range c.picks {
		w.Byte(byte(p.toward))
		w.Node(p.node)
	}
	w.Count(c.trail.forwards)
	w.Set(c.trail.empty)
	w.Bytes(c.data)
	return w
}

func decodeCall(body []byte) (c call, err error) {
	r := proto.NewReader(body)
	c.name = readName(r)
	c.plan = Plan{
		Approach: Approach(r.Count(int(SF))), Centre: device.ReadPoint(r), Side: float64(r.Count(math.MaxInt32)) / centimetres,
		Stride: r.Count(maxStride), Slot: time.Duration(r.Count(int(MaxSlot.Microseconds()))) * time.Microsecond,
	}
	c.left = r.Millis()
	x, y := r.Int(), r.Int()
	c.from, c.density = cell{int(x), int(y)}, density(r.Count(int(maxDensity)))
	c.probe = probe{cells: directions(r.Byte()), lo: r.Count(ranks), hi: r.Count(ranks)}
	for range r.Count(len(compass)) {
		c.picks = append(c.picks, pick{direction(r.Count(len(compass) - 1)), r.Node()})
	}
	c.trail = trail{r.Count(2 * maxTried), r.Set()}
	c.data = r.Bytes()
	if c.plan.Side == 0 || c.plan.Slot == 0 || c.left > maxLife || max(x, y) > maxCell || min(x, y) < -maxCell ||
		len(c.data) > MaxData || len(c.picks) > 0 && len(c.data) == 0 {
		r.Fail()
	}
	return c, r.Err()
}
