package wave

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"manetd/internal/proto"
)

const (
	// A node that restarts is listed beside its old self for a few seconds.
	restartOverlap = absentFor + 3*Period
	maxRecent      = 64
)

// Member is one run of one node.
type Member struct {
	Boot proto.BootID
	Name string
}

// ID returns the member's address.
func (m Member) ID() proto.NodeID { return m.Boot.ID() }

// Departure is a name that has left the members and not come back.
type Departure struct {
	Name string
	Seen proto.Time // about when it last answered
}

// history is what this node has seen of members coming and going.
type history struct {
	recent    []arrival // the latest to join, oldest first
	gone      map[string]proto.Time
	twinSince proto.Time // since when another member has had our name, or zero
	onMembers []func(joined, left []Member)
}

type arrival struct {
	boot proto.BootID
	at   proto.Time
}

// Members returns the nodes in reach, this one included, in order of ID. The
// caller may keep the slice, but not change it.
func (s *Service) Members() []Member {
	if s.withSelf == nil {
		s.withSelf = s.list
		if i, found := find(s.list, s.env.ID); !found {
			s.withSelf = slices.Concat(s.list[:i], []Member{s.self()}, s.list[i:])
		}
	}
	return s.withSelf
}

// Hash returns a number that changes when the members do, and is the same at
// all nodes that list the same ones.
func (s *Service) Hash() uint64 { return s.hash }

// Member returns the member with an address.
func (s *Service) Member(id proto.NodeID) (Member, bool) {
	if id == s.env.ID {
		return s.self(), true
	}
	if i, found := find(s.list, id); found {
		return s.list[i], true
	}
	return Member{}, false
}

// NameOf returns the name of a member or neighbour, or else its address.
func (s *Service) NameOf(id proto.NodeID) string {
	if m, found := s.Member(id); found {
		return m.Name
	}
	if n := s.neighbors.Get(id); n != nil {
		return n.Name
	}
	return id.String()
}

// Named returns the members with a name, the latest to join first.
func (s *Service) Named(name string) (named []Member) {
	for _, m := range s.Members() {
		if m.Name == name {
			named = append(named, m)
		}
	}
	slices.SortStableFunc(named, func(a, b Member) int { return cmp.Compare(s.joinedAt(b), s.joinedAt(a)) })
	return named
}

// joinedAt is zero for a member that did not join lately.
func (s *Service) joinedAt(m Member) proto.Time {
	if m.Boot == s.env.Boot {
		return s.env.Now()
	}
	for _, a := range slices.Backward(s.recent) {
		if a.boot == m.Boot {
			return a.at
		}
	}
	return 0
}

// OnMembers has f called when other nodes join or leave.
func (s *Service) OnMembers(f func(joined, left []Member)) { s.onMembers = append(s.onMembers, f) }

// Duplicate reports whether another live node has our name.
func (s *Service) Duplicate() bool {
	return s.twinSince != 0 && s.env.Since(s.twinSince) > restartOverlap
}

// Gone returns the nodes that were members and are out of reach, by name.
func (s *Service) Gone() (gone []Departure) {
	if len(s.gone) > 0 {
		for _, m := range s.Members() {
			delete(s.gone, m.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.gone)) {
		gone = append(gone, Departure{name, s.gone[name]})
	}
	return gone
}

// Forget takes a name off the list of those gone, and reports whether it was there.
func (s *Service) Forget(name string) bool {
	_, known := s.gone[name]
	delete(s.gone, name)
	return known
}

func (s *Service) note(old []Member, c step) {
	now := s.env.Now()
	var joined, left []Member
	namesake := false
	for _, id := range c.left {
		if i, found := find(old, id); found && id != s.env.ID {
			left, namesake = append(left, old[i]), namesake || old[i].Name == s.env.Name
			if s.gone == nil {
				s.gone = map[string]proto.Time{}
			}
			if len(s.gone) < 2*MaxMembers {
				s.gone[old[i].Name] = max(now.Add(-absentFor), s.env.Started)
			}
		}
	}
	for _, m := range c.joined {
		if m.Boot != s.env.Boot && m.ID() == s.env.ID {
			s.link.Clashed()
		}
		if m.Boot != s.env.Boot {
			joined, namesake = append(joined, m), namesake || m.Name == s.env.Name
			s.recent = append(s.recent[max(len(s.recent)-maxRecent+1, 0):], arrival{m.Boot, now})
			delete(s.gone, m.Name)
		}
	}
	if namesake {
		s.twinSince = 0
		if len(s.Named(s.env.Name)) > 1 {
			s.twinSince = now
		}
	}
	for _, f := range s.onMembers {
		f(joined, left)
	}
}

// Problems reports names that two nodes share.
func (s *Service) Problems() (problems []proto.Problem) {
	count := map[string]int{}
	for _, m := range s.Members() {
		settled := m.Boot == s.env.Boot || s.env.Since(max(s.joinedAt(m), s.env.Started)) > restartOverlap
		if !settled {
			continue
		}
		if count[m.Name]++; count[m.Name] == 2 {
			problems = append(problems, proto.Problem{
				Code:   "duplicate_name",
				Cause:  fmt.Sprintf("two nodes are named %s, so neither takes new locks", m.Name),
				Remedy: "give each its own name, or put {mac} in the name, and an empty state directory to the one that was cloned",
			})
		}
	}
	return problems
}

// WellConnected reports whether a node is a member of a mesh that has settled,
// in which we have several good links. In a crowd, handshakes share frames anyway.
func (s *Service) WellConnected(id proto.NodeID) bool {
	good := 0
	for _, n := range s.neighbors.All() {
		if n.Good() {
			good++
		}
	}
	_, member := s.Member(id)
	return member && good >= 4 && good <= 16 && s.env.Since(s.env.Started) > restartOverlap
}
