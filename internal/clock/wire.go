package clock

import (
	"math"
	"time"

	"manetd/internal/proto"
)

var (
	kindReport = proto.NewKind(100, "clock", "report")
	kindVote   = proto.NewKind(101, "clock", "vote")
)

const (
	// Timestamps travel in ticks. Rounding to them averages out.
	tick = 1 << 12
	// A stamp is three bytes: the ticks back from the one before, and how many
	// frames back the next one is, or 0 at the last.
	maxStampTicks = 1<<20 - 1
	maxFrameGap   = 1<<4 - 1
	// reach is how far back a report's stamps go.
	reach = 6 * time.Second

	spreadUnit = 20      // of a deviation on the wire, in nanoseconds
	maxSpan    = 1 << 44 // of a deviation or a limit, so that no sum overflows
)

// The parts of a report.
const (
	hasClaim = 1 << iota
	hasWitness
	hasOutdated
	asksReply
)

// stamp is when a node received a frame, or sent it, on its own clock.
type stamp struct {
	sender  proto.NodeID
	counter uint32
	at      proto.Time
}

// account is what one node says about its own clock. The stamps are raw
// readings, so they stay good when its estimate of mesh time changes.
type account struct {
	mesh   line    // mesh time by its local time, anchored when it spoke
	spread spread  // of that line
	stamps []stamp // each sender's together, latest first
}

// report is the service's one regular message. It rides on a hello.
type report struct {
	account
	ask   bool  // the sender wants its latest frame stamped at once
	claim claim // with no Root, the sender has no mesh time and only its stamps count
	// The root's clock is within these of the line at its anchor, and the rate within stray of it.
	below, above int64
	stray        float64

	// A neighbour's stamps of the sender's frames, for the nodes on the far side.
	witness   proto.NodeID
	witnessed account

	outdated edition // the latest, of a claim that a neighbour holds an older one of
}

func toTicks(t proto.Time) proto.Time { return (t + tick/2) &^ (tick - 1) }

// margin is the most that the root's clock can be off the line at a stamp, beyond below or above.
func (r *report) margin(at proto.Time) int64 { return 2*tick + round(r.stray*seconds(at, r.mesh.at)) }

func (r *report) earliest(at proto.Time) int64 { return r.mesh.read(at) - r.below - r.margin(at) }
func (r *report) latest(at proto.Time) int64   { return r.mesh.read(at) + r.above + r.margin(at) }

func (r *report) encode() []byte {
	w := append(make(proto.Writer, 0, 96+4*len(r.stamps)), 0)
	r.write(&w)
	if r.ask {
		w[0] |= asksReply
	}
	if r.claim.Root != 0 {
		w[0] |= hasClaim
		r.claim.write(&w)
		w.Uint(uint64(r.below/micro + 1))
		w.Uint(uint64(r.above/micro + 1))
		w.Uint(uint64(r.stray/ppm) + 1)
	}
	if r.witness != 0 {
		w[0] |= hasWitness
		w.Node(r.witness)
		r.witnessed.write(&w)
	}
	if r.outdated.root != 0 {
		w[0] |= hasOutdated
		w.Node(r.outdated.root)
		w.Count(r.outdated.version)
	}
	return w
}

// decode reuses the report's memory.
func (r *report) decode(body []byte) error {
	in := proto.NewReader(body)
	parts := in.Byte()
	r.ask, r.claim, r.witness, r.outdated = parts&asksReply != 0, claim{}, 0, edition{}
	r.read(in)
	if parts&hasClaim != 0 {
		r.claim = readClaim(in)
		r.below, r.above = readSpan(in)*micro, readSpan(in)*micro
		r.stray = float64(in.Count(4*maxRate/ppm) * ppm)
	}
	if parts&hasWitness != 0 {
		r.witness = in.Node()
		r.witnessed.read(in)
	}
	if parts&hasOutdated != 0 {
		r.outdated = edition{in.Node(), in.Count(math.MaxInt32)}
	}
	return in.Err()
}

func readSpan(in *proto.Reader) int64 {
	v := in.Uint()
	if v > maxSpan {
		in.Fail()
	}
	return int64(v)
}

func (a *account) write(w *proto.Writer) {
	w.Uint(uint64(a.mesh.at / tick))
	w.Uint64(uint64(a.mesh.value))
	w.Int(round(a.mesh.rate))
	w.Uint(uint64(min(math.Ceil(math.Sqrt(a.spread.value)/spreadUnit), maxSpan)))
	w.Uint(uint64(min(math.Ceil(math.Sqrt(a.spread.rate)), maxSpan)))
	w.Count(len(a.stamps))
	before, gap := a.mesh.at, uint32(0)
	for i, s := range a.stamps {
		if gap == 0 {
			w.Node(s.sender)
			w.Uint(uint64(s.counter))
			before = a.mesh.at
		}
		gap = 0
		if i+1 < len(a.stamps) && a.stamps[i+1].sender == s.sender {
			gap = s.counter - a.stamps[i+1].counter
		}
		packed := uint32((before-s.at)/tick)<<4 | gap
		*w = append(*w, byte(packed>>16), byte(packed>>8), byte(packed))
		before = s.at
	}
}

// add appends a stamp if the format can hold it after the last, and reports whether it could.
func (a *account) add(s stamp) bool {
	before := a.mesh.at
	if n := len(a.stamps); n > 0 && a.stamps[n-1].sender == s.sender {
		if gap := a.stamps[n-1].counter - s.counter; gap == 0 || gap > maxFrameGap {
			return false
		}
		before = a.stamps[n-1].at
	}
	if s.at > before || before-s.at > maxStampTicks*tick || a.mesh.at.Sub(s.at) > reach {
		return false
	}
	a.stamps = append(a.stamps, s)
	return true
}

func (a *account) read(in *proto.Reader) {
	a.mesh = line{proto.Time(in.Uint() * tick), int64(in.Uint64()), float64(in.Int())}
	a.spread = spread{value: square(float64(readSpan(in) * spreadUnit)), rate: square(float64(readSpan(in)))}
	if a.mesh.at <= 0 || math.Abs(a.mesh.rate) > 2*maxRate {
		in.Fail()
	}
	a.stamps = a.stamps[:0]
	var s stamp
	var gap uint32
	for range in.Len() {
		if gap == 0 {
			s = stamp{in.Node(), uint32(in.Uint()), a.mesh.at}
		}
		packed := uint32(in.Byte())<<16 | uint32(in.Byte())<<8 | uint32(in.Byte())
		s.counter -= gap
		s.at -= proto.Time(packed>>4) * tick
		gap = packed & maxFrameGap
		a.stamps = append(a.stamps, s)
	}
}

func (c claim) write(w *proto.Writer) {
	w.Node(c.Root)
	w.Count(c.Term)
	w.Count(c.Version)
	w.Uint32(c.Epoch)
	w.Count(c.Size)
	w.Byte(byte(c.Sources<<6 | c.Merit))
}

func readClaim(in *proto.Reader) claim {
	c := claim{reign: reign{in.Node(), in.Count(math.MaxInt32)}, Version: in.Count(math.MaxInt32), Epoch: in.Uint32(), Size: in.Count(math.MaxInt32)}
	rank := int(in.Byte())
	c.Sources, c.Merit = rank>>6, rank&maxMerit
	if c.Root == 0 || c.Epoch == 0 {
		in.Fail()
	}
	return c
}
