// Package plain is Cao's multi-hop reference-broadcast scheme, as the baseline
// for the simulator. In each round, every backbone node in turn sends a few
// beacons; the layer above says when they arrived, and the node's children set
// their offsets by that. It estimates no drift and gives no bound.
package plain

import (
	"time"

	"manetd/internal/backbone"
	"manetd/internal/link"
	"manetd/internal/proto"
)

var (
	kindBeacon = proto.NewKind(105, "plainclock", "beacon")
	kindAck    = proto.NewKind(106, "plainclock", "ack")
	kindClock  = proto.NewKind(107, "plainclock", "clock")
)

const (
	// Period is the time between rounds, as in the paper.
	Period = 40 * time.Second

	beacons   = 3
	beaconGap = 2 * time.Millisecond
	ackWait   = 25 * time.Millisecond
)

// Backbone is the node's place in the tree.
type Backbone interface {
	Role() backbone.Role
	Layer() int
	Parent() proto.NodeID
}

// stamps holds a time for each beacon of a round, or 0.
type stamps [beacons]int64

// Service is one node's virtual clock.
type Service struct {
	// OnSync, if set, is called when the node has set its clock.
	OnSync func()

	env   *proto.Env
	link  *link.Service
	tree  Backbone
	frame link.Frame // being received

	offset int64
	round  int // in which the offset was last set

	heard    map[proto.NodeID]*stamps // on the local clock
	sent     stamps
	counters [beacons]uint64
	sending  int // the beacon that leaves next
	acks     []stamps
	fromRoot stamps // when the root's beacons left
}

// New starts the scheme. The backbone's root begins a round every Period.
func New(env *proto.Env, links *link.Service, tree Backbone) *Service {
	s := &Service{env: env, link: links, tree: tree, heard: map[proto.NodeID]*stamps{}, sending: beacons}
	links.OnFrame(func(f link.Frame) { s.frame = f })
	links.OnTransmit(s.transmitted)
	links.Handle(kindBeacon, s.receiveBeacon)
	links.Handle(kindAck, s.receiveAck)
	links.Handle(kindClock, s.receiveClock)
	var rounds *proto.Timer
	rounds = env.After(Period/2, func() {
		rounds.After(Period)
		if tree.Role() == backbone.Dominator && tree.Layer() == 0 {
			s.round++
			s.beacon(s.round)
		}
	})
	return s
}

// Read returns the virtual clock at a local time.
func (s *Service) Read(t proto.Time) int64 { return int64(t) + s.offset }

func (s *Service) beacon(round int) {
	s.sent, s.acks = stamps{}, nil
	start := s.env.Between(beaconGap, 5*beaconGap)
	for k := range beacons {
		s.env.After(start+time.Duration(k)*beaconGap, func() {
			w := proto.Writer{byte(k), byte(s.tree.Layer())}
			w.Uint32(uint32(round))
			s.sending = k
			s.link.MulticastAlone(s.env.Now(), kindBeacon, w)
		})
	}
	s.env.After(start+ackWait, func() { s.conclude(round) })
}

func (s *Service) transmitted(f link.Frame) {
	if !f.Stamped && f.Multicast && s.sending < beacons {
		s.counters[s.sending], s.sending = f.Counter, beacons
	}
	for k, counter := range s.counters {
		if counter == f.Counter {
			s.sent[k] = int64(f.At)
		}
	}
}

func (s *Service) receiveBeacon(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	k, layer, round := r.Count(beacons-1), int(r.Byte()), int(r.Uint32())
	if r.Err() != nil {
		return r.Err()
	}
	heard := s.heard[from]
	if heard == nil {
		heard = new(stamps)
		s.heard[from] = heard
		s.env.After(Period/4, func() { delete(s.heard, from) })
		if s.round == round && s.tree.Layer() < layer {
			s.env.After(ackWait/3, func() { s.link.Send(from, kindAck, s.virtual(*heard).encode(round), proto.Urgent, nil) })
		}
	}
	heard[k] = int64(s.frame.At)
	return nil
}

func (s *Service) receiveAck(_ proto.NodeID, body []byte) error {
	ack, _, err := decode(body)
	s.acks = append(s.acks, ack)
	return err
}

// conclude tells the children when the beacons arrived, on average over the layer above.
func (s *Service) conclude(round int) {
	reference := s.virtual(s.sent)
	if s.tree.Layer() > 0 {
		for k := range reference {
			var times []int64
			for _, ack := range s.acks {
				if ack[k] != 0 {
					times = append(times, ack[k])
				}
			}
			reference[k], _ = mean(times)
		}
	}
	if heard := s.heard[s.tree.Parent()]; s.tree.Layer() == 1 && heard != nil {
		// The root cannot hear its own beacons, so this layer goes by a round trip.
		out, outOK := lead(reference, s.sent)
		in, inOK := lead(s.fromRoot, *heard)
		if outOK && inOK {
			s.set(in+(out-in)/2, round)
		}
	}
	s.link.Multicast(kindClock, reference.encode(round))
}

func (s *Service) receiveClock(from proto.NodeID, body []byte) error {
	reference, round, err := decode(body)
	if err != nil || from != s.tree.Parent() || s.heard[from] == nil || round == s.round {
		return err
	}
	offset, ok := lead(reference, *s.heard[from])
	s.fromRoot = stamps{} // a node may rise to the first layer within a round
	if s.tree.Layer() == 1 {
		s.fromRoot = reference
	} else if ok {
		s.set(offset, round)
	}
	if s.tree.Layer() == 1 || s.tree.Role() != backbone.Dominatee {
		s.beacon(round)
	}
	return nil
}

func (s *Service) set(offset int64, round int) {
	if s.offset, s.round = offset, round; s.OnSync != nil {
		s.OnSync()
	}
}

func (s *Service) virtual(local stamps) stamps {
	for k, t := range local {
		if t != 0 {
			local[k] = s.Read(proto.Time(t))
		}
	}
	return local
}

// lead returns how far a is ahead of b, over the beacons that both have.
func lead(a, b stamps) (int64, bool) {
	var leads []int64
	for k := range a {
		if a[k] != 0 && b[k] != 0 {
			leads = append(leads, a[k]-b[k])
		}
	}
	return mean(leads)
}

func mean(values []int64) (int64, bool) {
	if len(values) == 0 {
		return 0, false
	}
	var sum int64
	for _, v := range values {
		sum += v - values[0]
	}
	return values[0] + sum/int64(len(values)), true
}

func (t stamps) encode(round int) []byte {
	var w proto.Writer
	w.Uint32(uint32(round))
	for _, v := range t {
		w.Int(v)
	}
	return w
}

func decode(body []byte) (t stamps, round int, err error) {
	r := proto.NewReader(body)
	round = int(r.Uint32())
	for k := range t {
		t[k] = r.Int()
	}
	return t, round, r.Err()
}
