package lock

import (
	"slices"

	"manetd/internal/proto"
)

var kindPart = proto.NewKind(99, "lock", "list-part")

// partSize lets a part fit in a frame. Each hop passes a message on only when it
// has all of it, so parts cross a long path several times sooner than their sum.
const partSize = 1100

// parts is what has come of one node's long reply.
type parts struct {
	attempt uint64
	bodies  [][]byte
	missing int
}

// inParts joins the descriptions of locks into parts.
func inParts(locks [][]byte) (joined [][]byte) {
	for _, l := range locks {
		if last := len(joined) - 1; last >= 0 && len(joined[last])+len(l) <= partSize {
			joined[last] = append(joined[last], l...)
		} else {
			joined = append(joined, l)
		}
	}
	return joined
}

func (s *Service) sendParts(to proto.NodeID, id, attempt uint64, bodies [][]byte) {
	for i, body := range bodies {
		var w proto.Writer
		w.Uint(id)
		w.Uint(attempt)
		w.Count(len(bodies))
		w.Count(i)
		w.Bytes(body)
		s.links.Route.Send(to, kindPart, w, proto.Normal)
	}
}

func (s *Service) onPart(from proto.NodeID, body []byte) error {
	const maxParts = 2*maxReturn/partSize + 2 // any two in a row exceed partSize
	r := proto.NewReader(body)
	id, attempt, count, i, locks := r.Uint(), r.Uint(), r.Count(maxParts), r.Count(maxParts), r.Bytes()
	if r.Err() != nil || i >= count || len(locks) == 0 || attempt > surveyRounds {
		return proto.ErrMalformed
	}
	v := s.surveys.open[id]
	if v == nil || v.awaits(from) < 0 {
		return nil
	}
	p := v.parts[from]
	if p == nil || attempt > p.attempt {
		p = &parts{attempt: attempt, bodies: make([][]byte, count), missing: count}
		v.parts[from] = p
	}
	if attempt < p.attempt || count != len(p.bodies) || p.bodies[i] != nil {
		return nil
	}
	p.bodies[i], p.missing = locks, p.missing-1
	v.timer.After(surveyRetry) // asking again now would only double the load
	if p.missing > 0 {
		return nil
	}
	delete(v.parts, from)
	return s.takeReturn(id, from, slices.Concat(p.bodies...))
}
