package neighbors

import (
	"math/bits"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	// The calm interval is longer than the wave's period, so that in a still
	// mesh every hello rides on an echo.
	calmInterval = 1300 * time.Millisecond
	busyInterval = 650 * time.Millisecond
	calmAfter    = 4 * time.Second
	missedFor    = time.Minute
	intervalUnit = 50 * time.Millisecond
	helloGap     = 15 * time.Millisecond // at least, between hellos that a change calls for
)

const (
	flagRelay = 1 << iota
	flagBackup
	flagList
	flagUnhurried // in a probe: the list can wait for the next hello
)

var (
	kindHello = proto.NewKind(8, "neighbors", "hello")
	kindProbe = proto.NewKind(9, "neighbors", "probe")
)

// interval is short while about half of the links have changed within a few seconds.
func (s *Service) interval() time.Duration {
	if s.churn > 8*len(s.all) && s.Soon() < busyInterval/2 {
		return busyInterval
	}
	return calmInterval
}

// Soon is the longest that HelloSoon waits. It grows with the crowd that may
// want to say the same, and with the length of its lists.
func (s *Service) Soon() time.Duration {
	crowd := s.link.Crowd()
	return min(2*helloGap+time.Duration(crowd*(1000+50*crowd))*time.Microsecond, calmInterval)
}

// HelloSoon sends the next hello within Soon.
func (s *Service) HelloSoon() {
	if s.hello.Due() > s.env.Now().Add(s.Soon()) {
		s.hello.After(s.env.Between(helloGap, s.Soon()))
	}
}

func (s *Service) listChanged() {
	if s.repeats < 2 {
		s.version++
	}
	s.repeats = 2
}

func (s *Service) rideAlong(room int) {
	due := s.env.Since(s.helloAt) > s.interval()*55/100 || s.hello.Due().Sub(s.env.Now()) < helloGap
	if due && s.helloAt != s.env.Now() && room > 100+4*len(s.all) {
		s.sayHello()
	}
}

func (s *Service) sayHello() {
	var flags byte
	if s.repeats > 0 {
		flags, s.repeats = flagList, s.repeats-1
	}
	s.seq++
	s.churn = s.churn * 3 / 4
	s.helloAt = s.env.Now()
	s.hello.After(s.env.Between(s.interval()*9/10, s.interval()))
	s.link.Multicast(kindHello, s.encode(flags))
	for _, ride := range s.riders {
		ride()
	}
}

func (s *Service) encode(flags byte) []byte {
	if s.relay {
		flags |= flagRelay
	}
	if s.chooseBackup(); s.backup != 0 {
		flags |= flagBackup
	}
	w := proto.Writer{flags, s.seq, byte(s.interval() / intervalUnit), s.version}
	if s.backup != 0 {
		w.Node(s.backup)
	}
	if flags&flagList == 0 {
		return w
	}
	for _, twoWay := range []bool{true, false} {
		ids := make([]proto.NodeID, 0, len(s.all))
		for _, n := range s.all {
			if n.TwoWay == twoWay {
				ids = append(ids, n.ID)
			}
		}
		w.Nodes(ids)
	}
	return w
}

// Missed notes that a flood has not reached us.
func (s *Service) Missed() { s.missedUntil = s.env.Now().Add(missedFor) }

// chooseBackup names a second source of floods if only one relay is heard. A
// node elsewhere is best, since the relay may be moving away.
func (s *Service) chooseBackup() {
	relays := 0
	for _, n := range s.all {
		if n.Good() && n.Relay {
			relays++
		}
	}
	if !s.relay && relays > 1 && s.env.Now() < s.missedUntil && !s.Changing() {
		// Relays that cannot hear each other collide here, so one of them must repeat itself.
		s.backup = s.Best(func(n *Neighbor) bool { return n.Good() && n.Relay }).ID
		return
	}
	if s.relay || relays > 1 {
		s.backup = 0
		return
	}
	var best *Neighbor
	rank := func(n *Neighbor) int {
		if n.Relay || !n.Good() {
			return 0
		}
		return len(n.Links) // so that several leaves choose the same one
	}
	for _, n := range s.all {
		if n.TwoWay && (best == nil || rank(n) > rank(best)) {
			best = n
		}
	}
	if s.backup = 0; best != nil {
		s.backup = best.ID
	}
}

func readIDs(r *proto.Reader) []proto.NodeID {
	ids := r.Nodes(Max)
	if !slices.IsSorted(ids) {
		r.Fail()
	}
	return ids
}

func (s *Service) receiveHello(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	flags, seq, interval, version := r.Byte(), r.Byte(), time.Duration(r.Byte())*intervalUnit, r.Byte()
	needy := flags&flagBackup != 0 && r.Node() == s.env.ID
	var links, heard []proto.NodeID
	if flags&flagList != 0 {
		links, heard = readIDs(r), readIDs(r)
	}
	if r.Err() != nil || interval == 0 {
		return proto.ErrMalformed
	}
	n := s.ensure(from)
	if n == nil || n.samples > 0 && n.seq-seq < 8 {
		return nil // overtaken by a later one
	}
	n.record(seq)
	n.Relay, n.Needy, n.interval = flags&flagRelay != 0, needy, interval
	s.watch.Within(2 * interval)
	if flags&flagList != 0 {
		n.Links, n.version, n.listed = links, version, true
		n.hearsUs = n.Linked(s.env.ID) || slices.Contains(heard, s.env.ID)
	} else if version != n.version || !n.listed {
		n.listed = false
		s.askForList(n)
	}
	s.judge(n)
	for _, f := range s.onHello {
		f(n)
	}
	return nil
}

// record notes a hello, and those missed before it.
func (n *Neighbor) record(seq byte) {
	step := int(seq - n.seq)
	if n.samples == 0 {
		n.history, n.samples, step = 0b111, 3, 1 // so that one early loss condemns no link
	}
	n.seq, n.history, n.samples = seq, n.history<<step|1, min(n.samples+step, 32)
	n.Quality = float64(bits.OnesCount32(n.history)) / float64(n.samples)
	n.penalty = max(n.penalty-1, 0)
}

// mayProbe paces probes, which in a crowd could fill the air that they test.
func (s *Service) mayProbe() bool {
	if s.env.Now() < s.probeAt {
		return false
	}
	s.probeAt = s.env.Now().Add(s.Soon())
	return true
}

// askForList spends frames of its own only while the link waits for the list, or
// the mesh is forming.
func (s *Service) askForList(n *Neighbor) {
	switch {
	case s.env.Since(n.asked) <= calmInterval:
	case n.TwoWay && s.env.Since(s.env.Started) > calmAfter:
		n.asked = s.env.Now()
		s.link.Mention(n.ID, kindProbe, []byte{flagList | flagUnhurried})
	case s.mayProbe():
		n.asked = s.env.Now()
		s.link.Send(n.ID, kindProbe, []byte{flagList}, proto.Urgent, nil)
	}
}

func (s *Service) receiveProbe(_ proto.NodeID, body []byte) error {
	flags := proto.NewReader(body).Byte()
	if flags&flagList != 0 {
		s.repeats = max(s.repeats, 1)
	}
	if flags == flagList {
		s.HelloSoon()
	}
	return nil
}
