package broadcast

import (
	"time"

	"manetd/internal/proto"
)

const (
	maxOwed    = 256
	mendJitter = 3 * time.Millisecond
	// mendYield is how long senders wait for each frame of repair, whatever its size:
	// it is a sign of congestion.
	mendYield = 6 * time.Millisecond
	// mendedFor is how long a repair answers all requests for its chunk.
	mendedFor = 20 * time.Millisecond
)

// mender multicasts repairs, and paces them and the requests for them by those
// that it hears. Many losses mean collisions, which a rush to repair would multiply.
type mender struct {
	owed     []*chunk
	mendBusy proto.Time // until when the repairs seen lately fill their share of the air
	mendPace *proto.Timer
}

// owe has a chunk sent to all neighbours soon.
func (s *Service) owe(c *chunk) {
	if !c.owed && s.env.Since(c.mendedAt) > mendedFor && len(s.owed) < maxOwed {
		c.owed, s.owed = true, append(s.owed, c)
		s.mendPace.Within(s.untilMend())
	}
}

func (s *Service) untilMend() time.Duration {
	wait := max(s.mendBusy.Sub(s.env.Now()), 0)
	return wait + s.env.Between(0, mendJitter+wait/2)
}

func (s *Service) mend() {
	if s.mendBusy <= s.env.Now() {
		c := s.owed[0]
		s.owed[0], s.owed = nil, s.owed[1:]
		c.owed, c.mendedAt = false, s.env.Now()
		s.links.Link.Multicast(kindRepair, s.encodeRepair(c))
		s.chargeRepair(len(c.wire))
	}
	if len(s.owed) > 0 {
		s.mendPace.After(s.untilMend())
	}
}

// chargeRepair counts a frame of repair, ours or not.
func (s *Service) chargeRepair(bytes int) {
	now, cost := s.env.Now(), time.Duration(bytes+frameBytes)*byteTime
	s.mendBusy = min(max(s.mendBusy, now).Add(cost), now.Add(fairWait))
	s.occupy(mendYield)
}
