package neighbors

import (
	"fmt"
	"time"

	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	proofFor    = 3 * time.Second // long enough for the neighbour's list to catch up
	forgetAfter = 8 * time.Second
	failuresFor = 10 * time.Second
	oneWayAfter = 4 * time.Second
)

func (s *Service) heardFrom(f link.Frame) {
	if n := s.Get(f.From); n != nil {
		n.heard = s.env.Now()
	}
}

func (s *Service) proved(id proto.NodeID) {
	if n := s.ensure(id); n != nil {
		n.proved, n.penalty = s.env.Now(), 0
		s.setTwoWay(n, true)
	}
}

// failed takes a link down. The more often that happens, the longer hellos
// alone take to bring it back.
func (s *Service) failed(id proto.NodeID) {
	n := s.Get(id)
	if n == nil {
		return
	}
	if s.env.Since(n.failedAt) > failuresFor {
		n.failures = 0
	}
	n.penalty, n.proved, n.failedAt = 1<<min(n.failures, 3), 0, s.env.Now()
	n.failures++
	s.setTwoWay(n, false)
}

// judge applies the two-way check after a hello.
func (s *Service) judge(n *Neighbor) {
	switch {
	case !n.listed:
	case n.hearsUs && n.penalty == 0:
		if !n.TwoWay && s.env.Since(n.failedAt) < oneWayAfter {
			s.departures = 0 // it had not gone after all
		}
		s.setTwoWay(n, true)
	case !n.hearsUs && s.env.Since(n.proved) > proofFor:
		s.setTwoWay(n, false)
	}
}

// checkSilence looks into neighbours that have missed two hellos. Multicast may
// be all that is lost, so it asks by unicast. But the radio sends that eight
// times to a node that has gone, so while silence keeps turning out to mean
// just that, most neighbours with good links only get a little more time.
func (s *Service) checkSilence() {
	for _, n := range s.all {
		silence, wait := s.env.Since(n.heard), 2*n.interval
		switch {
		case !n.TwoWay && silence >= forgetAfter:
			s.remove(n)
			continue
		case !n.TwoWay:
			wait = forgetAfter
		case silence < wait || n.probing:
		case s.departures < 2 || s.departures%24 == 0 || n.Quality < 0.7:
			if s.mayProbe() {
				s.probe(n)
			} else {
				wait = silence + s.Soon()
			}
		case silence < n.interval*5/2:
			wait = n.interval * 5 / 2
		default:
			s.departures++
			s.failed(n.ID)
		}
		if wait <= silence {
			wait = silence + n.interval
		}
		s.watch.Within(wait - silence)
	}
}

func (s *Service) probe(n *Neighbor) {
	n.probing = true
	s.link.Send(n.ID, kindProbe, nil, proto.Urgent, func(ok bool) {
		n.probing = false
		if ok {
			s.departures = 0
			return
		}
		s.departures++
		if n.TwoWay {
			s.failed(n.ID)
		}
	})
}

// OneWay returns the nodes that we have heard for some time and that do not
// hear us. One that has never heard us may have no name.
func (s *Service) OneWay() (peers []link.Peer) {
	for _, p := range s.link.Strangers() {
		if p.Heard.Sub(p.Met) > oneWayAfter && s.env.Since(p.Heard) < oneWayAfter {
			peers = append(peers, p)
		}
	}
	for _, n := range s.all {
		p, known := s.link.Peer(n.ID)
		if known && !n.TwoWay && (n.Deaf() || n.failures > 1 && n.heard > n.failedAt) && s.env.Since(n.heard) < oneWayAfter {
			peers = append(peers, p)
		}
	}
	return peers
}

// Problems reports silence all round, and links that work one way. The function
// names a node that has not told us its name.
func (s *Service) Problems(nameOf func(proto.NodeID) string) (problems []proto.Problem) {
	oneWay := s.OneWay()
	anyone := s.Best(func(*Neighbor) bool { return true }) != nil
	if !anyone && len(oneWay) == 0 && s.env.Since(s.env.Started) > calmInterval {
		problems = append(problems, proto.Problem{
			Code:   "nobody_heard",
			Cause:  "nobody is heard: no other node's packets arrive",
			Remedy: "check that another node runs in range, on the same channel, port and IP version, and that no firewall drops inbound UDP",
		})
	}
	for _, p := range oneWay {
		if p.Name == "" {
			p.Name = nameOf(p.ID)
		}
		problems = append(problems, proto.Problem{
			Code:   "one_way_link",
			Cause:  fmt.Sprintf("the link from %s works one way: we hear it, but it does not hear us", p.Name),
			Remedy: "check this node's antenna and transmit power, and that node's firewall and keys",
		})
	}
	return problems
}
