package link

import (
	"errors"

	"manetd/internal/proto"
)

// Receive takes a packet from the host.
func (s *Service) Receive(in proto.Incoming) {
	packet, err := proto.ParsePacket(in.Data)
	switch {
	case errors.Is(err, proto.ErrVersion):
		s.Count(DropVersion)
		return
	case err != nil:
		s.Count(DropMalformed)
		return
	case packet.Boot.ID() == s.env.ID:
		s.Count(DropReplay)
		s.checkClash(packet, nil)
		return
	}
	p, content := s.open(packet)
	if p == nil {
		return
	}
	if packet.Counter < p.floor || !p.window.Accept(packet.Counter) {
		s.Count(DropReplay)
		return
	}
	s.stats.FramesReceived++
	s.stats.BytesReceived += uint64(len(in.Data))
	s.locate(p, in)
	f := Frame{From: p.id, Counter: packet.Counter, At: in.At, Multicast: in.Multicast, Size: len(in.Data), Interface: in.Interface}
	if p.trusted {
		s.accept(p, f, content)
	} else {
		s.hold(p, f, content)
	}
	s.challengeIfDue(p, in.Multicast)
}

// open returns the packet's sender and content, or nil after counting the drop.
func (s *Service) open(packet proto.Packet) (*peer, []byte) {
	p := s.peers.Get(packet.Boot.ID())
	if p != nil && p.boot != packet.Boot {
		s.Count(DropUnconfirmed)
		s.checkClash(packet, p)
		return nil, nil
	}
	if p != nil && p.seal != nil {
		if content, ok := p.seal.Open(packet); ok {
			return p, content
		}
	}
	for _, key := range s.keys {
		seal := proto.NewSeal(key, packet.Boot)
		content, ok := seal.Open(packet)
		if !ok {
			continue
		}
		if p == nil {
			if p = s.admit(packet.Boot); p == nil {
				return nil, nil
			}
		}
		p.seal = seal
		return p, content
	}
	s.noteBadKey()
	return nil, nil
}

func (s *Service) accept(p *peer, f Frame, content []byte) {
	tell(s.onFrame, f)
	s.each(content, func(kind proto.Kind, body []byte) error {
		switch kind {
		case kindChallenge, kindAnswer, kindName, kindClash:
			return s.handshake(p, kind, body)
		case kindSegment:
			return s.receiveSegment(p, body, f.Multicast)
		case kindAck:
			return s.receiveAck(p, body)
		}
		return s.dispatch(p.id, kind, body)
	})
}

// each gives f the messages in a frame that are for everyone or for us.
func (s *Service) each(content []byte, f func(proto.Kind, []byte) error) {
	ours := true
	for r := proto.NewReader(content); r.More(); {
		kind, body := r.Message()
		switch {
		case r.Err() != nil:
			s.Count(DropMalformed)
		case kind == kindTo:
			to := proto.NewReader(body).Node()
			ours = to == 0 || to == s.env.ID
		case ours:
			s.CountError(f(kind, body))
		}
	}
}

func (s *Service) dispatch(from proto.NodeID, kind proto.Kind, body []byte) error {
	if s.handlers[kind] == nil {
		return ErrUnknownKind
	}
	return s.handlers[kind](from, body)
}
