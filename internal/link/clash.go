package link

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

// kindClash names a boot that must give up its address. It needs no proof of
// freshness, since it was true at some time and a boot never comes again.
var kindClash = proto.NewKind(7, "link", "clash")

// clashGap is the least time between two looks at a clash.
const clashGap = 200 * time.Millisecond

// checkClash looks at a packet with an address that we know as another boot's:
// a peer's, or with nil our own. Its sender may never be heard until it draws anew.
func (s *Service) checkClash(packet proto.Packet, holder *peer) {
	if s.env.Now() < s.clashAt || holder != nil && !holder.trusted || holder == nil && packet.Boot <= s.env.Boot {
		return
	}
	s.clashAt = s.env.Now().Add(clashGap)
	genuine := slices.ContainsFunc(s.keys, func(key proto.Key) bool {
		_, ok := proto.NewSeal(key, packet.Boot).Open(packet)
		return ok
	})
	switch {
	case !genuine:
	case holder == nil:
		s.Clashed()
	default:
		var w proto.Writer
		w.Uint64(uint64(packet.Boot))
		s.Multicast(kindClash, w)
	}
}
