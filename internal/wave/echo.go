package wave

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	maxSlot   = 50 * time.Millisecond // for the echoes of one depth
	lateDelay = 3 * time.Millisecond  // to gather late echoes into one
	shortEcho = 16                    // bytes of bitmap, or members
)

// tally is who has echoed a pulse, as far as one node knows.
type tally struct {
	deepest int
	present proto.Set
	dissent proto.Set // the present who do not vouch. The two always travel together
	tardy   proto.Set // those whose echo of an earlier pulse came too late: members still, but not present
	joins   []Member  // those who do not know their place, or have none
}

// round is this node's state for one pulse.
type round struct {
	tally
	root     proto.NodeID
	seq      uint64
	body     []byte
	began    proto.Time
	age      time.Duration // of the pulse when we got it, if it was repeated to us
	upstream proto.NodeID
	aside    proto.NodeID // another neighbour that is no deeper than we are
	slot     time.Duration
	depth    int
	hash     uint64
	members  []Member // with that hash, once we have them
	previous []Member // those of the pulse before, from the same root
	index    int      // our place among the members with that hash, or -1

	carrier   bool // others count on us to carry their echoes: we relay, or links are changing
	counted   bool // the roll before has us as present
	vouch     bool
	spoke     bool // our echo has been multicast
	echoed    proto.Time
	lastEcho  proto.Time
	told      proto.Set // what our echo held
	untold    proto.Set // tardy ones that came after it
	behind    bool      // upstream echoed before we did
	joinsTold int
}

// begin times our echo so that all arrive just before the next pulse: a lease
// counts from the echo, and so loses little by waiting for its answer.
func (s *Service) begin(p pulse, m flood.Message) {
	s.stats.Pulses++
	last := s.round
	s.round = round{
		root:  p.id,
		tally: tally{deepest: m.Hops}, seq: p.seq, body: m.Body, began: s.env.Now(),
		upstream: m.Via, depth: m.Hops, hash: p.hash, index: -1, carrier: s.neighbors.Relaying() || s.neighbors.Changing(),
	}
	s.findPlace()
	s.late.Stop()
	s.doubt.Stop()
	if last.root == p.id && last.seq+1 == p.seq {
		s.round.previous = last.members
		s.carryOver(last)
	}
	slot := min(maxSlot, p.period*8/10/time.Duration(max(p.depth, 4)+2))
	early := time.Duration(m.Hops)*slot + s.env.Between(slot/3, slot)
	s.round.slot = slot
	s.echo.After(max(p.period-early, s.env.Between(slot/3, slot)))
}

// carryOver keeps what the next pulse came too soon for us to pass on.
func (s *Service) carryOver(last round) {
	if s.isRoot() {
		return
	}
	untold := echo{seq: last.seq, tally: tally{tardy: last.untold}}
	if !last.spoke {
		untold.tally = last.tally
		if last.index >= 0 {
			untold.present.Add(last.index)
		} else {
			last.joins = append(last.joins, s.self())
		}
	}
	s.mergeTardy(untold)
	s.round.joins = sorted(last.joins[last.joinsTold:])
}

func (s *Service) findPlace() {
	if s.hash != s.round.hash {
		return
	}
	s.round.members = s.list
	if i, found := find(s.list, s.env.ID); found && s.list[i].Boot == s.env.Boot && s.round.echoed == 0 {
		s.round.index = i
	}
}

func (s *Service) addSelf() {
	r := &s.round
	if r.echoed != 0 {
		return
	}
	r.echoed, r.lastEcho = s.env.Now(), s.env.Now()
	if r.index < 0 {
		r.joins = append(r.joins, s.self())
		return
	}
	r.present.Add(r.index)
	if !r.vouch {
		r.dissent.Add(r.index)
	}
}

func (s *Service) encodeEcho() proto.Writer {
	w := make(proto.Writer, 0, 24)
	w.Node(s.root.id)
	w.Uint(s.round.seq)
	w.Count(s.round.depth)
	w.Count(s.round.deepest)
	w.Set(s.round.present)
	w.Set(s.round.dissent)
	w.Set(s.round.tardy)
	return w
}

func (s *Service) sendEcho() {
	s.addSelf()
	s.round.spoke = true
	s.round.told = slices.Clone(s.round.present)
	s.link.Multicast(kindEcho, s.encodeEcho())
	if s.round.weighty() && !s.isRoot() {
		s.doubt.Within(2 * s.round.slot) // upstream may have left
	}
	if s.round.behind || len(s.round.joins) > s.round.joinsTold {
		s.sendLate()
	}
}

// weighty reports whether the loss of our echo would leave many nodes absent.
func (r *round) weighty() bool { return r.present.Len() > 2*shortEcho }

// sendLate sends the tally upstream by unicast. A few nodes that the last roll
// counted can afford a loss, and ask for no acknowledgement.
func (s *Service) sendLate() {
	r := &s.round
	if s.isRoot() {
		return
	}
	s.addSelf()
	w, joins := s.encodeEcho(), sorted(slices.Clone(r.joins[r.joinsTold:]))
	step{joined: joins}.encode(&w)
	r.joinsTold, r.told, r.untold = len(r.joins), nil, nil
	to := r.upstream
	if n := s.neighbors.Get(to); len(joins) == 0 && (n == nil || !n.TwoWay || n.Overdue()) {
		// Any node passes on the bits that are news to it. Joins could go round in a circle.
		to = cmp.Or(r.aside, to)
	}
	if len(joins) == 0 && r.counted && !r.weighty() && s.link.SendOnce(to, kindLate, w) {
		return
	}
	s.link.Send(to, kindLate, w, proto.Urgent, func(ok bool) {
		if !ok && len(joins) == 0 && r.weighty() {
			s.link.Send(r.aside, kindLate, w, proto.Urgent, nil)
		}
	})
}

type echo struct {
	tally
	root  proto.NodeID
	seq   uint64
	depth int
}

func decodeEcho(r *proto.Reader) (e echo) {
	e.root, e.seq, e.depth, e.deepest = r.Node(), r.Uint(), r.Count(maxDepth), r.Count(maxDepth)
	e.present, e.dissent, e.tardy = r.Set(), r.Set(), r.Set()
	return e
}

func (s *Service) merge(other tally) {
	t := &s.round
	t.lastEcho = s.env.Now()
	t.deepest = max(t.deepest, other.deepest)
	t.present.Merge(other.present)
	t.dissent.Merge(other.dissent)
	t.tardy.Merge(other.tardy)
}

// mergeTardy takes an echo of the pulse before. Where a pulse and its echoes
// need more than a period, this is what keeps far nodes listed.
func (s *Service) mergeTardy(e echo) {
	r := &s.round
	if e.seq+1 != r.seq {
		return
	}
	r.deepest = max(r.deepest, e.deepest)
	for _, set := range []proto.Set{e.present, e.tardy} {
		i := 0
		for old := range set.All() {
			if old >= len(r.previous) {
				break
			}
			id := r.previous[old].ID()
			for i < len(r.members) && r.members[i].ID() < id {
				i++
			}
			if i < len(r.members) && r.members[i].ID() == id {
				r.tardy.Add(i)
				if r.spoke {
					r.untold.Add(i)
				}
			}
		}
	}
}

// receiveEcho takes any neighbour's echo into ours, so that most reach the root
// by several ways.
func (s *Service) receiveEcho(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	e := decodeEcho(r)
	if e.root == s.root.id && e.seq == s.round.seq && e.depth <= s.round.depth && from != s.round.upstream {
		s.round.aside = from
	}
	switch {
	case r.Err() != nil:
		return r.Err()
	case e.root != s.root.id || e.seq > s.round.seq:
		s.missed(from)
	case e.seq < s.round.seq:
		if e.depth > s.round.depth {
			s.mergeTardy(e)
		}
	case !s.round.spoke || s.isRoot():
		if s.carries(e) {
			s.merge(e.tally)
		}
		s.round.behind = s.round.behind || from == s.round.upstream
	case e.present.Covers(s.round.told):
		s.round.told = nil // that neighbour now sees to it
	case from == s.round.upstream && s.round.told != nil:
		s.sendLate()
	}
	return nil
}

// carries reports whether an echo is to go into ours. In a large, still mesh the long
// ones are left to the backbone, or nearly every echo would be a whole bitmap.
func (s *Service) carries(e echo) bool {
	r := &s.round
	return r.carrier || s.isRoot() || len(e.present) <= shortEcho || e.present.Len()+r.present.Len() <= shortEcho
}

// confirm sends our echo again, unless a neighbour has been heard to pass it on.
func (s *Service) confirm() {
	if s.round.told != nil {
		s.sendLate()
	}
}

func (s *Service) receiveLate(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	e := decodeEcho(r)
	joins := decodeStep(r).joined
	if r.Err() != nil || e.root != s.root.id || e.seq > s.round.seq {
		return r.Err()
	}
	news := len(joins) > 0
	if e.seq == s.round.seq {
		news = news || !s.round.present.Covers(e.present)
		s.merge(e.tally)
	} else {
		s.mergeTardy(e)
	}
	s.round.joins = append(s.round.joins, joins[:min(len(joins), max(MaxMembers-len(s.round.joins), 0))]...)
	if news && s.round.spoke {
		s.late.Within(lateDelay)
	} else if news && len(joins) == 0 {
		s.late.Within(maxSlot)
	}
	return nil
}
