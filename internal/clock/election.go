package clock

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	// With its root out of reach for so long, a node takes any live root of
	// its epoch, stands for root itself, and stops calling itself synchronized.
	orphanAfter   = 10 * time.Second
	succeedAfter  = 15 * time.Second
	holdoverAfter = 30 * time.Second

	// A node with no mesh time founds none so soon after hearing of another.
	deferFounding = 6 * time.Second
	sizeTicks     = 10
	maxMerit      = 1<<6 - 1
	maxVersions   = 64
)

// reign names a clock that limits can refer to: one root's, from one setting of it.
type reign struct {
	Root proto.NodeID
	Term int
}

// claim is a root's standing, which its followers pass on.
type claim struct {
	reign
	Version int    // rises with each change that the root makes
	Epoch   uint32 // names the time scale, which outlives its roots
	Sources int    // of UTC that agree with the root, its own included; 0 if it has none
	Size    int    // of the group, before any merge that is under way
	Merit   int    // nodes within two hops: a root in the thick of things shortens the paths
}

// edition names one version of a root's claim.
type edition struct {
	root    proto.NodeID
	version int
}

func (c claim) beats(o claim) bool {
	return cmp.Or(c.Sources-o.Sources, c.Size-o.Size, c.Merit-o.Merit, cmp.Compare(c.Root, o.Root)) > 0
}

func (s *Service) isRoot() bool    { return s.claim.Root == s.env.ID }
func (s *Service) following() bool { return s.claim.Root != 0 && !s.isRoot() }

// consider weighs the claim in a neighbour's report against ours.
func (s *Service) consider(r *report, e evidence) {
	c := r.claim
	s.courted = s.env.Now()
	c.Size = min(c.Size, s.members)
	if c.reign == s.claim.reign {
		if s.following() {
			s.narrow(e)
			s.refresh(c)
		}
		return
	}
	if latest := s.latest(c.Root); c.Version < latest {
		s.outdated = edition{c.Root, latest} // or the neighbour might hold out for ever
		return
	}
	root, present := s.links.Wave.Member(c.Root)
	if !present || c.Root == s.env.ID {
		return
	}
	orphan := s.following() && s.env.Since(s.rootSeen) > orphanAfter
	switch {
	case s.claim.Root == 0, c.Root == s.claim.Root, c.beats(s.claim), orphan && c.Epoch == s.claim.Epoch:
	case orphan:
		s.succeed() // our time is the better, and needs a root to say so
		return
	default:
		return
	}
	if !e.whole {
		s.asking = true
		s.hurry()
		return
	}
	s.resign()
	s.follow(c, root.Name, e)
}

// resign outdates our own claim, if we had one, for those who still follow it.
func (s *Service) resign() { s.version++ }

// latest returns the highest version that we know of a root's claim.
func (s *Service) latest(root proto.NodeID) int {
	if root == s.env.ID {
		return s.version
	}
	return s.versions[root]
}

// forsaken reports whether the root that we follow has moved on, though it may be in reach.
func (s *Service) forsaken() bool { return s.following() && s.claim.Version < s.latest(s.claim.Root) }

// heed takes a neighbour's word that a claim is outdated.
func (s *Service) heed(e edition) {
	if s.following() && e.root == s.claim.Root && e.version > s.latest(e.root) {
		s.versions[e.root] = e.version
		s.rootSeen = min(s.rootSeen, s.env.Now().Add(period-succeedAfter))
	}
}

// refresh takes a later word on the reign that we follow.
func (s *Service) refresh(c claim) {
	if c.Version > s.claim.Version || c.Version == s.claim.Version && c.Size > s.claim.Size {
		s.setClaim(c)
	}
}

// setClaim remembers the version, so that an older one still going round cannot win us back.
func (s *Service) setClaim(c claim) {
	if len(s.versions) >= maxVersions {
		delete(s.versions, slices.Min(slices.Collect(maps.Keys(s.versions))))
	}
	s.claim, s.versions[c.Root] = c, max(c.Version, s.versions[c.Root])
	if c.Sources > 0 {
		s.lastUTC = s.env.Now()
	}
}

func (s *Service) follow(c claim, name string, e evidence) {
	now, epoch := s.env.Now(), s.claim.Epoch
	s.setClaim(c)
	s.limits = newLimits(e.lo, e.hi)
	lo, hi := s.limits.read(now)
	s.spread, s.fitted = spread{value: square(float64(hi-lo) / 4), rate: square(maxRate / 4)}, now
	if c.Epoch == epoch {
		s.dial.steer(s.refit())
	} else {
		s.dial = dial{target: line{now, lo + (hi-lo)/2, 0}}
		s.dial = dial{target: s.refit()}
		s.stats.Steps++
	}
	s.begin(name)
}

// lead makes this node the root, with mesh time as the given line.
func (s *Service) lead(mesh line, epoch uint32, sources int) {
	if epoch != s.claim.Epoch {
		s.stats.Steps++
	}
	s.version++
	mesh.rate = float64(round(mesh.rate)) // as the wire has it
	s.dial = dial{target: mesh}
	s.setClaim(claim{reign{s.env.ID, s.version}, s.version, epoch, sources, min(s.claim.Size, slices.Min(s.sizes[:])), s.merit()})
	s.begin(s.env.Name)
}

// succeed carries the time on, as its root.
func (s *Service) succeed() {
	// The old root's rate and our crystal's are both within maxRate of every
	// other crystal. So is all between them, but a young estimate may not be.
	const leeway = 50 * ppm
	now := s.env.Now()
	safe := clamp(0, s.limits.lower.pace.least(now, now), -s.limits.upper.pace.least(now, now))
	s.lead(line{now, s.dial.read(now), clamp(s.dial.target.rate, safe-leeway, safe+leeway)}, s.claim.Epoch, 0)
}

func (s *Service) begin(root string) {
	s.rootName, s.rootSeen, s.began = root, s.env.Now(), s.env.Now()
	s.stats.Roots++
	s.env.Log.Debug("mesh time has a new root", "root", root, "epoch", s.claim.Epoch)
	s.hurry()
}

func (s *Service) newEpoch() uint32 { return 1 + s.env.Rand.Uint32N(1<<31-1) }

// amend changes the root's own claim.
func (s *Service) amend(size, sources int) {
	if c := s.claim; size != c.Size || sources != c.Sources {
		s.version++
		c.Version, c.Size, c.Sources = s.version, size, sources
		s.setClaim(c)
	}
}

func (s *Service) merit() int {
	var near []proto.NodeID
	for _, n := range s.links.Neighbors.All() {
		near = append(append(near, n.ID), n.Links...)
	}
	slices.Sort(near)
	return min(len(slices.Compact(near)), maxMerit)
}

// elect runs once a second.
func (s *Service) elect() {
	now := s.env.Now()
	copy(s.sizes[1:], s.sizes[:])
	s.sizes[0] = s.members
	if s.members == 1 {
		s.alone = now
	}
	_, present := s.links.Wave.Member(s.claim.Root)
	if present && !s.forsaken() && (s.members > 1 || s.claim.Sources > 0) {
		s.rootSeen = now
	}
	switch {
	case s.isRoot():
		s.amend(slices.Min(s.sizes[:]), s.claim.Sources)
	case s.following():
		s.claim.Size = min(s.claim.Size, s.members)
		if s.forsaken() {
			s.outdated = edition{s.claim.Root, s.latest(s.claim.Root)}
		}
		if s.stands(s.rootSeen.Add(succeedAfter)) {
			s.succeed()
		}
	case s.stands(s.courted.Add(deferFounding)):
		s.lead(s.dial.target.from(now), s.newEpoch(), 0)
	}
}

// stands reports whether it is our turn to be root, if the post is open from
// the given time. The best placed go first, and a node alone never does.
func (s *Service) stands(open proto.Time) bool {
	waited := s.env.Since(max(open, s.alone))
	return waited > 0 && waited > time.Second+16*time.Second/time.Duration(3+s.merit())
}
