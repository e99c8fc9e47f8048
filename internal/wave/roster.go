package wave

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// MaxMembers is the most nodes in one mesh.
const MaxMembers = 2048

const (
	keptSteps  = 8
	fetchRetry = 400 * time.Millisecond
)

// roster is the list of members. A pulse names it by its hash, so a node that
// has it can echo with one bit, whichever root it had it from.
type roster struct {
	list     []Member // in order of ID; replaced, never changed
	withSelf []Member // the list as Members gives it, once asked for
	hash     uint64
	steps    []step // the latest changes

	wanted   uint64 // the hash in the latest pulse
	source   proto.NodeID
	fetching bool
	fetch    *proto.Timer
	waiting  []fetch // neighbours that asked before we had it ourselves
	serving  bool
	history
}

type fetch struct {
	from proto.NodeID
	have uint64
}

// step is one change of the members. Both lists are in order of ID.
type step struct {
	from   uint64 // the hash before; not sent
	left   []proto.NodeID
	joined []Member
}

func (c step) encode(w *proto.Writer) {
	w.Count(len(c.left))
	for _, id := range c.left {
		w.Node(id)
	}
	w.Count(len(c.joined))
	for _, m := range c.joined {
		w.Uint64(uint64(m.Boot))
		w.Text(m.Name)
	}
}

func decodeStep(r *proto.Reader) (c step) {
	for range r.Count(MaxMembers) {
		c.left = append(c.left, r.Node())
	}
	for range r.Count(MaxMembers) {
		if m := (Member{Boot: proto.BootID(r.Uint64()), Name: r.Name()}); r.Err() == nil {
			c.joined = append(c.joined, m)
		}
	}
	slices.Sort(c.left)
	c.joined = sorted(c.joined)
	return c
}

func byID(a, b Member) int { return cmp.Compare(a.Boot.ID(), b.Boot.ID()) }

func sorted(members []Member) []Member {
	slices.SortStableFunc(members, byID)
	return slices.CompactFunc(members, func(a, b Member) bool { return byID(a, b) == 0 })
}

func find(members []Member, id proto.NodeID) (int, bool) {
	i := sort.Search(len(members), func(i int) bool { return members[i].ID() >= id })
	return i, i < len(members) && members[i].ID() == id
}

// after returns the list and hash that a step leads to. Boot ids are random, so
// their sum serves as the hash.
func (c step) after(list []Member, hash uint64) ([]Member, uint64) {
	next := append(make([]Member, 0, len(list)+len(c.joined)), list...)
	if len(c.left) > 0 {
		next = slices.DeleteFunc(next, func(m Member) bool {
			for len(c.left) > 0 && c.left[0] < m.ID() {
				c.left = c.left[1:]
			}
			gone := len(c.left) > 0 && c.left[0] == m.ID()
			if gone {
				hash -= uint64(m.Boot)
			}
			return gone
		})
	}
	fresh := make([]Member, 0, len(c.joined))
	for _, m := range c.joined {
		if _, found := find(next, m.ID()); !found && len(next)+len(fresh) < MaxMembers {
			hash += uint64(m.Boot)
			fresh = append(fresh, m)
		}
	}
	// From the back, so that each member moves once.
	kept := len(next)
	next = next[:kept+len(fresh)]
	for before, m := range slices.Backward(fresh) {
		i, _ := find(next[:kept], m.ID())
		copy(next[i+before+1:], next[i:kept])
		next[i+before], kept = m, i
	}
	return next, hash
}

// between returns the step from one list to another.
func between(old, next []Member) (c step) {
	for len(old) > 0 || len(next) > 0 {
		switch {
		case len(old) > 0 && len(next) > 0 && old[0].Boot == next[0].Boot:
			old, next = old[1:], next[1:]
		case len(next) == 0 || len(old) > 0 && byID(old[0], next[0]) <= 0:
			c.left, old = append(c.left, old[0].Boot.ID()), old[1:]
		default:
			c.joined, next = append(c.joined, next[0]), next[1:]
		}
	}
	return c
}

func (c step) empty() bool { return len(c.left)+len(c.joined) == 0 }

func (s *Service) apply(c step) {
	if !c.empty() {
		list, hash := c.after(s.list, s.hash)
		s.replace(list, hash, c)
	}
}

func (s *Service) replace(list []Member, hash uint64, c step) {
	old := s.list
	c.from = s.hash
	s.list, s.hash, s.withSelf = list, hash, nil
	s.steps = append(s.steps[max(len(s.steps)-keptSteps+1, 0):], c)
	s.note(old, c)
}

// catchUp brings the list to what a pulse names, or starts fetching it.
func (s *Service) catchUp(p pulse, via proto.NodeID) {
	s.wanted, s.source = p.hash, via
	if s.hash != p.hash && !p.change.empty() {
		if list, hash := p.change.after(s.list, s.hash); hash == p.hash {
			s.replace(list, hash, p.change)
		}
	}
	s.fetch.After(0)
}

func (s *Service) askForMembers() {
	if s.hash == s.wanted {
		s.serveWaiting()
		return
	}
	if !s.fetching {
		var w proto.Writer
		w.Uint64(s.hash)
		s.fetching = true
		s.link.Send(s.source, kindFetch, w, proto.Urgent, nil)
		s.env.After(fetchRetry+s.neighbors.Soon()+time.Duration(s.root.size)*time.Millisecond, func() { s.fetching = false })
	}
	s.fetch.After(fetchRetry)
}

func (s *Service) receiveFetch(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	if have := r.Uint64(); r.Err() == nil && len(s.waiting) < neighbors.Max {
		s.waiting = append(slices.DeleteFunc(s.waiting, func(f fetch) bool { return f.from == from }), fetch{from, have})
	}
	s.serveWaiting()
	return r.Err()
}

// serveWaiting sends a neighbour the steps from its list, or from nothing. It
// serves one at a time, so that a crowd does not overrun the radio's queue.
func (s *Service) serveWaiting() {
	if s.serving || len(s.waiting) == 0 || s.hash != s.wanted {
		return
	}
	f := s.waiting[0]
	s.waiting, s.serving = s.waiting[1:], true
	steps := []step{{joined: s.list}}
	if i := slices.IndexFunc(s.steps, func(c step) bool { return c.from == f.have }); i >= 0 {
		steps = s.steps[i:]
	}
	var w proto.Writer
	w.Uint64(steps[0].from)
	w.Count(len(steps))
	for _, c := range steps {
		c.encode(&w)
	}
	s.link.Send(f.from, kindSteps, w, proto.Normal, func(bool) {
		s.serving = false
		s.serveWaiting()
	})
}

func (s *Service) receiveSteps(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	from := r.Uint64()
	if s.hash == s.wanted || from != 0 && from != s.hash {
		return r.Err()
	}
	before := s.hash
	// One by one, so that we can pass them on to a neighbour that is less far behind.
	for range r.Count(keptSteps) {
		c := decodeStep(r)
		if r.Err() != nil {
			return r.Err()
		}
		if from == 0 {
			c = between(s.list, c.joined)
		}
		s.apply(c)
	}
	if s.hash == before {
		return nil // the source has another list by now, and would say the same again at once
	}
	s.fetching = false
	s.fetch.After(0)
	s.findPlace()
	return nil
}
