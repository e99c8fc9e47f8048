package wave

import (
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	periodUnit = 10 * time.Millisecond
	maxDepth   = 255
)

// pulse is the wire form of a pulse. The flood names the root.
type pulse struct {
	claim
	seq    uint64
	period time.Duration
	depth  int       // of the farthest node that echoed the pulse before
	hash   uint64    // of the members
	absent proto.Set // the members of the pulse before that did not echo it
	note   []byte
	change step // what became of the members since, if it fits
}

func (p pulse) encode() []byte {
	var w proto.Writer
	w.Uint(p.seq)
	w.Uint(p.rank)
	w.Count(p.size)
	w.Count(int(p.period / periodUnit))
	w.Count(p.depth)
	w.Uint64(p.hash)
	w.Set(p.absent)
	w.Bytes(p.note)
	whole := w
	if p.change.encode(&whole); len(whole) <= flood.MaxBody {
		return whole
	}
	step{}.encode(&w)
	return w
}

func decodePulse(root proto.NodeID, body []byte) (p pulse, err error) {
	r := proto.NewReader(body)
	p.id, p.seq, p.rank, p.size = root, r.Uint(), r.Uint(), r.Count(MaxMembers)
	p.period, p.depth, p.hash = time.Duration(r.Count(250))*periodUnit, r.Count(maxDepth), r.Uint64()
	p.absent, p.note, p.change = r.Set(), r.Bytes(), decodeStep(r)
	return p, r.Err()
}

// leading is what only the root keeps.
type leading struct {
	seq   uint64
	since proto.Time
	depth int
	seen  map[proto.NodeID]proto.Time
}

// sendPulse closes the roll and calls it again. At a node that is not the root,
// it takes over with the members that it knows.
func (s *Service) sendPulse() {
	now := s.env.Now()
	var last round
	if s.isRoot() {
		s.addSelf()
		last = s.round
	} else {
		s.lead.since = now
	}
	roll := Roll{Sent: last.began, LastEcho: last.lastEcho, Members: last.members, present: last.present, dissent: last.dissent}
	s.follow(claim{rank: s.rank, size: max(roll.present.Len()+len(last.joins), 1), id: s.env.ID})
	s.lead.seq++
	p := pulse{claim: s.root, seq: s.lead.seq, period: Period, depth: max(last.deepest, s.lead.depth-1), change: s.review(last.tally)}
	for i := range roll.Members {
		if !roll.Present(i) {
			p.absent.Add(i)
		}
	}
	s.apply(p.change)
	s.lead.depth = p.depth
	p.hash, s.wanted = s.hash, s.hash
	if now.Sub(s.lead.since) < quickFor || 10*len(p.change.joined) > len(s.list) {
		p.period = min(max(quickPeriod, 3*s.neighbors.Soon(), time.Duration(p.depth+2)*(2*periodUnit+2*s.link.RoundTrip())), Period).Round(periodUnit)
	}
	s.begin(p, flood.Message{Origin: s.env.ID})
	s.round.vouch = true
	s.pulse.After(p.period)
	if s.rider != nil {
		p.note = s.rider.Compose(roll)
	}
	s.round.body = p.encode()
	s.flood.Send(kindPulse, s.round.body, flood.Options{Thrifty: true})
}

// review returns the members to drop and to add.
func (s *Service) review(heard tally) (change step) {
	now := s.env.Now()
	if s.lead.seen == nil {
		s.lead.seen = map[proto.NodeID]proto.Time{}
	}
	joins := sorted(append(heard.joins, s.self()))
	for i, m := range s.list {
		id := m.Boot.ID()
		_, named := find(joins, id)
		switch at, known := s.lead.seen[id]; {
		case !known || heard.present.Has(i) || heard.tardy.Has(i) || named:
			s.lead.seen[id] = now
		case now.Sub(at) > absentFor:
			change.left = append(change.left, id)
			delete(s.lead.seen, id)
		}
	}
	for _, m := range joins {
		if _, found := find(s.list, m.Boot.ID()); !found && len(s.list)+len(change.joined) < MaxMembers {
			change.joined = append(change.joined, m)
		}
	}
	return change
}

func (s *Service) receivePulse(m flood.Message, age time.Duration) (relay bool, err error) {
	p, err := decodePulse(m.Origin, m.Body)
	if err != nil {
		return false, err
	}
	last, same := s.round, p.id == s.root.id
	switch {
	case same && p.seq <= last.seq:
		return p.seq == last.seq, nil // a neighbour repeated it to us before the flood came
	case !same && s.root.id != 0 && !p.beats(s.root):
		return false, nil
	case s.rank > p.rank:
		s.pulse.After(0)
		return false, nil
	}
	seen := Pulse{Root: p.id, Seq: p.seq, Via: m.Via, Note: p.note, Age: age, Index: -1}
	if same && p.seq == last.seq+1 {
		seen.Index, seen.Echoed = last.index, last.echoed
		seen.Present = last.index >= 0 && last.echoed != 0 && !p.absent.Has(last.index)
	}
	s.follow(p.claim)
	s.pulse.After(rootTimeout + s.env.Between(0, Period/2))
	s.overdue.After(p.period + Period/3)
	s.catchUp(p, m.Via)
	s.begin(p, m)
	s.round.counted, s.asks = seen.Present, 0
	if same && !seen.Present && s.round.index >= 0 && s.overlooked == 1 {
		// Twice: go at once, and by the sure way as well. If that fails too, the way is too slow for it to help.
		s.late.After(s.env.Between(lateDelay, maxSlot))
	}
	if s.overlooked = (s.overlooked + 1) % 4; !same || seen.Present {
		s.overlooked = 0
	}
	if s.rider != nil {
		s.round.vouch = s.rider.Pulse(seen)
	}
	return true, nil
}

// missed asks a neighbour for a pulse that is overdue, that its echo shows we did
// not get, or that comes from another root, which may be the better one.
func (s *Service) missed(neighbor proto.NodeID) {
	gap := 3 * s.neighbors.Soon()
	if s.asks == 1 {
		gap = 2 * s.link.RoundTrip()
	}
	if n := s.neighbors.Get(neighbor); s.env.Since(s.askedAt) <= gap || n == nil || !n.TwoWay || n.Overdue() {
		return
	}
	s.askedAt = s.env.Now()
	// The first time, neither side pays for an acknowledgement.
	if s.asks++; s.asks == 1 {
		s.link.SendLightly(neighbor, kindMissed, []byte{1})
	} else {
		s.link.Send(neighbor, kindMissed, nil, proto.Urgent, nil)
	}
}

func (s *Service) receiveMissed(from proto.NodeID, body []byte) error {
	if s.round.body == nil {
		return nil
	}
	var w proto.Writer
	w.Node(s.root.id)
	w.Count(s.round.depth)
	w.Millis(s.env.Since(s.round.began) + s.round.age)
	w.Raw(s.round.body)
	if first := proto.NewReader(body).Bool(); first {
		s.link.SendLightly(from, kindRepeat, w)
	} else {
		s.link.Send(from, kindRepeat, w, proto.Urgent, nil)
	}
	return nil
}

func (s *Service) receiveRepeat(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	root, depth, age := r.Node(), r.Count(maxDepth), r.Millis()
	if r.Err() != nil || root == s.env.ID || age > rootTimeout/2 {
		return r.Err()
	}
	pulses := s.stats.Pulses
	_, err := s.receivePulse(flood.Message{Origin: root, Via: from, Hops: min(depth+1, maxDepth), Body: r.Rest()}, age)
	if s.stats.Pulses != pulses {
		s.neighbors.Missed()
		// Our turn to echo has probably passed, but most neighbours have yet to speak.
		s.round.age = age
		s.echo.At(s.echo.Due().Add(-age))
		if s.round.counted {
			s.doubt.At(max(s.echo.Due(), s.env.Now()).Add(maxSlot))
		} else {
			s.late.After(lateDelay)
		}
	}
	return err
}
