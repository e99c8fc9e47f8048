package ring

import (
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	// regenerateAfter is the silence after which a phase gets another token. Each
	// further one waits that much longer, so that a slow mesh can finish.
	regenerateAfter = time.Second
	// maxSilent is how many tokens may vanish in a row before the phase is given up.
	maxSilent = 4
)

// origin is the paper's p0, which makes the tokens. The mesh's root plays it, from
// whatever state it has.
type origin struct {
	phase     phase
	ring      []proto.NodeID
	newcomers []proto.NodeID
	joins     []proto.NodeID // for the next phase
	silent    int            // tokens made since the last word
	heard     proto.Time
}

func (o *origin) running() bool { return len(o.ring)+len(o.newcomers) > 0 }

func (o *origin) join(node proto.NodeID) {
	if !slices.Contains(o.joins, node) && len(o.joins) < wave.MaxMembers {
		o.joins = append(o.joins, node)
	}
}

// startPhase takes the members that the last one found. With none and no joins,
// the ring rests.
func (o *origin) startPhase(ring []proto.NodeID) {
	ring = ring[:min(len(ring), wave.MaxMembers)]
	newcomers := slices.DeleteFunc(o.joins, func(node proto.NodeID) bool { return slices.Contains(ring, node) })
	*o = origin{phase: o.phase + 1, ring: ring, newcomers: newcomers}
}

func (s *scheduler) stepOrigin() {
	o := &s.origin
	if s.root != s.Env.ID {
		*o = origin{phase: o.phase}
		return
	}
	due := func() proto.Time { return o.heard.Add(time.Duration(max(o.silent, 1))*regenerateAfter + s.Patience()) }
	if !o.running() && len(o.joins) > 0 || o.silent >= maxSilent && s.Env.Now() >= due() {
		o.startPhase(nil)
	}
	if !o.running() {
		return
	}
	if o.heard == 0 || s.Env.Now() >= due() {
		o.silent, o.heard = o.silent+1, s.Env.Now()
		s.onToken(&token{phase: o.phase, origin: s.Env.ID, ring: slices.Clone(o.ring), newcomers: slices.Clone(o.newcomers)})
	}
	s.timer.Within(due().Sub(s.Env.Now()))
}
