package clock

import (
	"math"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	// earliestUTC is 2025 in Unix time. A GPS receiver with no fix reports dates before it.
	earliestUTC = 1735689600 * int64(time.Second)

	sourceSamples = 5               // steady ones, before a source counts
	sourceLife    = 5 * time.Second // after its last sample
	agreement     = 250 * time.Millisecond
	// incumbency is how long a mesh that had UTC counts as one source against a lone dissenter.
	incumbency = 10 * time.Minute

	maxSources = 3
	maxVotes   = 16
	votePeriod = 60 * time.Second
	voteLife   = 150 * time.Second

	// The root steers within these, and beyond stepLimit starts a new epoch instead.
	stepLimit    = 5 * time.Millisecond
	steerSeconds = 100
	steerLimit   = 2 * ppm
	steerCreep   = rateCreep / 6
)

// vote is what another node's source says.
type vote struct {
	from  proto.NodeID
	clock line
}

// Source takes in that a trusted clock read the given Unix time, in nanoseconds,
// at a local time. The host calls it about once a second while it has such a clock.
func (s *Service) Source(at proto.Time, unix int64) {
	if unix < earliestUTC {
		return
	}
	f := &s.source
	if !agree(f.read(at), unix) || at.Sub(f.at) > sourceLife {
		f.samples, s.voted = 0, longAgo
	}
	f.advance(at)
	f.add(at, unix)
}

func agree(a, b int64) bool { return time.Duration(a-b).Abs() < agreement }

func (s *Service) hasSource() bool {
	return s.source.samples >= sourceSamples && s.env.Since(s.source.at) <= sourceLife && math.Abs(s.source.rate) < maxRate/2
}

// backers counts the other nodes' sources that agree with a time, of those that spoke within age.
func (s *Service) backers(unix int64, age time.Duration) (n int) {
	for _, v := range s.votes {
		if s.env.Since(v.clock.at) < age && agree(v.clock.read(s.env.Now()), unix) {
			n++
		}
	}
	return n
}

// weighSource runs once a second. It makes a node with a source the root, unless
// another source is root already or the sources against ours are as many as those for it.
func (s *Service) weighSource() {
	now := s.env.Now()
	if s.claim.Sources > 0 {
		s.lastUTC = now
	}
	s.dissenting = false
	if !s.hasSource() {
		s.dropUTC()
		return
	}
	utc, mesh := s.source.from(now), s.dial.read(now)
	support := min(1+s.backers(utc.value, voteLife), maxSources)
	if s.claim.Root != 0 && !agree(utc.value, mesh) {
		against := s.backers(mesh, voteLife)
		if s.following() {
			against = max(against, s.claim.Sources)
		}
		if s.env.Since(s.lastUTC) < incumbency {
			against = max(against, 1)
		}
		s.dissenting = support <= against
	}
	gap := utc.value - mesh
	near := s.claim.Root != 0 && time.Duration(gap).Abs() < stepLimit
	switch {
	case s.dissenting:
		s.dropUTC()
		s.vote(utc.value)
	case s.following() && s.claim.Sources > 0 && agree(utc.value, mesh):
		s.vote(utc.value)
	case s.isRoot() && s.claim.Sources > 0 && near:
		s.amend(s.claim.Size, support)
		s.steerTo(utc.rate + clamp(float64(gap)/steerSeconds, -steerLimit, steerLimit))
	case s.claim.Root == 0 && s.env.Since(s.courted) < deferFounding:
		// Join first, and learn what the other sources say.
	case near && math.Abs(float64(gap)) < 100*micro:
		s.lead(line{now, mesh, utc.rate}, s.claim.Epoch, support)
	default:
		s.lead(utc, s.newEpoch(), support)
	}
}

// steerTo changes the root's rate no faster than its followers' limits allow for.
func (s *Service) steerTo(rate float64) {
	mesh := s.dial.target.from(s.env.Now())
	mesh.rate += float64(round(clamp(rate-mesh.rate, -steerCreep, steerCreep)))
	s.dial = dial{target: mesh}
}

func (s *Service) dropUTC() {
	if s.isRoot() {
		s.amend(s.claim.Size, 0)
	}
}

// vote tells the mesh what our source says, unless enough others have said the same.
func (s *Service) vote(unix int64) {
	if s.env.Since(s.voted) >= votePeriod && s.backers(unix, votePeriod) < maxSources {
		s.voted = s.env.Now()
		var w proto.Writer
		w.Uint64(uint64(unix))
		s.links.Flood.Send(kindVote, w, flood.Options{})
	}
}

func (s *Service) receiveVote(m flood.Message) (relay bool, err error) {
	in := proto.NewReader(m.Body)
	v := vote{m.Origin, line{at: s.env.Now(), value: int64(in.Uint64())}}
	if err := in.Err(); err != nil {
		return false, err
	}
	s.votes = slices.DeleteFunc(s.votes, func(old vote) bool { return old.from == v.from })
	s.votes = append(slices.Delete(s.votes, 0, max(0, len(s.votes)+1-maxVotes)), v)
	return true, nil
}
