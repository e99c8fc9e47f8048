package clock

import (
	"math"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	// A report rides on the first hello after so long.
	period      = 3 * time.Second
	eagerPeriod = 900 * time.Millisecond
	eagerFor    = 6 * time.Second // under a new root, while the limits know nothing of its rate

	// How many neighbours' frames a report stamps, in turns if there are more.
	fewestSenders = 3
	mostSenders   = 24
	// And how many frames of each.
	usualStamps = 2
	mostStamps  = 8

	// Reports that cannot wait get frames of their own: a burst, then one in each refill.
	urgentBurst  = 6
	urgentRefill = 2 * time.Second
	// In a crowd, about so many nodes bother.
	urgentCrowd = 10
)

func (s *Service) ride() {
	wait := period
	if s.eager() || s.stranger {
		wait = eagerPeriod
	}
	if s.env.Since(s.reported) >= wait && len(s.links.Neighbors.All()) > 0 {
		s.send(false)
	}
}

// hurry sends a report within milliseconds.
func (s *Service) hurry() {
	if s.urgent.Due() == proto.Never && (s.isRoot() || s.env.Rand.IntN(1+len(s.links.Neighbors.All())) <= urgentCrowd) {
		s.credit = max(s.credit, s.env.Now().Add(-urgentBurst*urgentRefill)).Add(urgentRefill)
		s.urgent.At(max(s.credit, s.env.Now()).Add(s.env.Between(2*time.Millisecond, 20*time.Millisecond)))
	}
}

// send reports our estimate, and the frames seen since the last report. An
// urgent report has each neighbour's latest frame, even if that was told before.
func (s *Service) send(urgent bool) {
	at := toTicks(s.env.Now()) + tick
	r := &s.outgoing
	*r = report{account: account{stamps: r.stamps[:0]}, ask: s.asking, claim: s.claim, outdated: s.outdated}
	if s.following() {
		s.dial.steer(s.refit())
	}
	r.mesh, r.spread = s.dial.target.from(at), s.spreadAt(at)
	if s.following() {
		lo, hi := s.limits.read(at)
		r.below, r.above = max(0, r.mesh.value-lo), max(0, hi-r.mesh.value)
		r.stray = s.limits.stray(r.mesh.rate, at.Add(-reach), at)
	}
	senders, each := mostSenders, usualStamps
	if !urgent {
		senders, each = s.stampsWorth(max(r.below, r.above))
	}
	if s.eager() {
		each = mostStamps
	}
	if senders > 0 {
		s.stamp(s.env.ID, &s.sent, each, urgent)
		for range s.peers {
			s.turn = (s.turn + 1) % len(s.peers)
			if p := s.peers[s.turn]; s.stamp(p.id, p.frames, each, urgent) {
				if senders--; senders == 0 {
					break
				}
			}
		}
		if w := s.witness(); w != nil {
			r.witness, r.witnessed = w.id, w.account
			w.account.stamps = w.account.stamps[:0]
		}
	}
	s.links.Link.Multicast(kindReport, r.encode())
	s.reported, s.asking, s.stranger, s.outdated = s.env.Now(), false, false, edition{}
}

func (s *Service) stamp(sender proto.NodeID, log *frameLog, count int, urgent bool) (stamped bool) {
	var room [mostStamps]*frame
	news := room[:0]
	for i := range min(log.len(), mostStamps) {
		if f := log.back(i); f.at >= s.reported || i == 0 && urgent {
			news = append(news, f)
		}
	}
	// The shortest frames spent least time on the air, and so give the tightest limits.
	for len(news) > count {
		longest := slices.Index(news, slices.MaxFunc(news, func(a, b *frame) int { return int(a.size - b.size) }))
		news = slices.Delete(news, longest, longest+1)
	}
	for _, f := range news {
		if !s.outgoing.add(stamp{sender, f.counter, toTicks(f.at)}) {
			break
		}
		stamped = true
	}
	return stamped
}

func (s *Service) eager() bool { return s.env.Since(s.began) < eagerFor }

// stampsWorth returns how many neighbours' frames to stamp, and how many of each:
// the more, the greater the share of them that can learn from us, and none if none
// can. The noise in a node's stamps is in the time of all that learn through it.
func (s *Service) stampsWorth(bound int64) (senders, each int) {
	var all, learners int
	needed := false
	for _, p := range s.peers {
		if p.frames == nil {
			continue
		}
		all++
		if !s.following() || p.reign != s.claim.reign || p.account.spread.value > s.spread.value {
			learners++
		}
		needed = needed || learners > 0 || p.bound > bound
	}
	switch {
	case !needed:
		return 0, 0
	case all > mostSenders: // a crowd has senders enough, and no air to spare
		each = usualStamps
	case 3*learners > 2*all:
		each = mostStamps
	case 2*learners >= all:
		each = usualStamps
	default:
		each = 1
	}
	return fewestSenders + (mostSenders-fewestSenders)*learners*learners/(all*all), each
}

// witness returns the neighbour whose stamps of our frames are to be passed on,
// if any. Two neighbours with no third node in common share no reference
// broadcast, but the nodes on either side of us share ours.
func (s *Service) witness() *peer {
	var best *peer
	for _, p := range s.peers {
		if p.frames != nil && p.reign == s.claim.reign && (best == nil || p.account.spread.value < best.account.spread.value) {
			best = p
		}
	}
	if best == nil || len(best.account.stamps) == 0 || s.claim.Root == 0 {
		return nil
	}
	all := s.links.Neighbors.All()
	for _, n := range all {
		if n.TwoWay && len(all) > 1 && !slices.ContainsFunc(n.Links, s.links.Neighbors.Up) {
			return best
		}
	}
	return nil
}

func (s *Service) receive(from proto.NodeID, body []byte) error {
	r := &s.incoming
	if err := r.decode(body); err != nil {
		return err
	}
	p := s.peerByID.Get(from)
	if p == nil || p.frames == nil {
		return nil
	}
	if r.witness != 0 && r.witness != s.env.ID {
		if w := s.peerOf(r.witness); w != nil && w.frames == nil {
			s.compare(w, &r.witnessed, r.claim.reign)
		}
	}
	s.compare(p, &r.account, r.claim.reign)
	p.bound = max(r.below, r.above)
	if r.ask && s.claim.Root != 0 {
		s.hurry()
	}
	s.heed(r.outdated)
	if r.claim.Root != 0 {
		s.consider(r, s.evidence(p, r))
	}
	s.stranger = s.stranger || r.claim.reign != s.claim.reign
	return nil
}

// evidence is what one report proves about its root's clock.
type evidence struct {
	lo, hi mark
	whole  bool // there is an upper limit too
}

// evidence picks the tightest frame each way. The root's clock had passed the
// sender's lower limit when a frame arrived here, and had not reached its upper
// limit when one of ours left.
func (s *Service) evidence(p *peer, r *report) evidence {
	now := s.env.Now()
	// Which frame is best depends on the rate, but any choice is sound.
	rate, stray := 0.0, float64(maxRate)
	if r.claim.reign == s.claim.reign && s.following() {
		rate = s.dial.target.rate
		stray = s.limits.stray(rate, now, now)
	}
	e := evidence{lo: mark{p.heard, r.earliest(r.mesh.at)}, whole: len(s.outbound) > 0}
	lo, hi := line{e.lo.at, e.lo.value, rate - stray}.read(now), int64(math.MaxInt64)
	for _, f := range s.inbound {
		if l := (line{f.ours.at, r.earliest(f.theirs), rate - stray}); l.read(now) > lo {
			e.lo, lo = mark{l.at, l.value}, l.read(now)
		}
	}
	for _, f := range s.outbound {
		if l := (line{f.ours.at, r.latest(f.theirs), rate + stray}); l.read(now) < hi {
			e.hi, hi = mark{l.at, l.value}, l.read(now)
		}
	}
	return e
}

// narrow applies evidence about the root that we follow.
func (s *Service) narrow(e evidence) {
	now, before := s.env.Now(), s.limits
	s.limits.atLeast(e.lo, now)
	if e.whole {
		s.limits.atMost(e.hi, now)
	}
	if lo, hi := s.limits.read(now); lo <= hi {
		return
	}
	// Some clock has broken the assumptions, so what we had worked out is void.
	s.stats.Contradictions++
	s.contradicted = now
	if s.limits = before; e.whole {
		s.limits = newLimits(e.lo, e.hi)
	}
}
