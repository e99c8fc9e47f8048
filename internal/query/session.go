package query

import (
	"slices"
	"time"

	"manetd/internal/link"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	maxSessions = 1024
	// A session outlives its query, or a stray invitation could start a second
	// watch that began after phase one had ended.
	sessionMargin = time.Second
	frameTime     = 350 * time.Microsecond // of shared air, for a small frame
)

// session is this node's part in one query.
type session struct {
	s *Service
	spec
	invite // ours

	watches []watch // nil once the values are read
	own     *report // what was read, kept for a recall
	edition uint64
	listed  []wave.Member // the members, if we have the same list as the issuer
	self    who
	sought  []proto.NodeID // neighbours that no invitation had reached before ours
	leads   []proto.NodeID // of the latest edition
	peers   []*peer        // in the order in which they were heard
	stages  [reading + 1]stage

	announce *proto.Timer
	yielded  bool
	repeated bool
	quiet    bool // a leaf that has told only its parent
}

// peer is a neighbour that takes part.
type peer struct {
	id       proto.NodeID
	level    int
	leaf     bool
	child    bool
	reported [reading + 1]bool
	reads    bool // it has passed phase two on
	inviting bool // a reliable invitation is on its way to it
	lost     bool // a message to it failed
	heard    bool
}

func (q *session) find(id proto.NodeID) *peer {
	if i := slices.IndexFunc(q.peers, func(p *peer) bool { return p.id == id }); i >= 0 {
		return q.peers[i]
	}
	return nil
}

func (q *session) peer(id proto.NodeID) *peer {
	p := q.find(id)
	if p == nil {
		p = &peer{id: id, level: maxLevel}
		q.peers = append(q.peers, p)
	}
	return p
}

// enrol starts to watch the values, and passes the invitation on.
func (s *Service) enrol(wanted spec, place invite) *session {
	q := &session{s: s, spec: wanted, invite: place, self: who{node: s.env.ID}}
	if members := s.links.Wave.Members(); digest(members) == q.members {
		q.listed = members
	}
	if i, listed := placeOf(q.listed, s.env.ID); listed {
		q.self = who{place: i}
	}
	for _, key := range q.keys {
		value, _ := s.current(key)
		q.watches = append(q.watches, newWatch(value.JSON))
	}
	for p := range q.stages {
		q.stages[p].init(q, phase(p))
	}
	q.announce = s.env.NewTimer(q.sayInvite)
	q.announceSoon()
	s.sessions[q.id] = q
	s.env.After(q.life+q.life/50+sessionMargin, func() { delete(s.sessions, q.id) })
	return q
}

// join enrols this node in another's query, if it is in scope and there is room.
// One that the issuer has named is in scope, if only just.
func (s *Service) join(place invite, named bool) (*session, error) {
	wanted, err := decodeSpec(place.spec)
	if named {
		place.distance = min(place.distance, wanted.hops)
	}
	if err != nil || place.id.issuer == s.env.ID || wanted.hops > 0 && place.distance > wanted.hops || place.level >= maxLevel {
		return nil, err
	}
	if len(s.sessions) >= maxSessions {
		s.links.Link.Count(link.DropOverflow)
		return nil, nil
	}
	return s.enrol(wanted, place), nil
}

func (s *Service) receiveRead(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	if q := s.sessions[decodeID(r)]; q != nil && r.Err() == nil {
		q.peer(from).reads = true
		if again := r.More() && r.Bool(); again {
			q.stages[reading].resend(from)
		}
		q.read()
	}
	return r.Err()
}

// read begins phase two here. Only nodes with children pass it on.
func (q *session) read() {
	if q.own != nil {
		return
	}
	q.stages[enrolling].close()
	own := q.readValues()
	q.own = &own
	q.s.stats.Answered++
	st := &q.stages[reading]
	st.add(own)
	wait := q.s.scatter()
	if q.level == 0 {
		wait = 0
	}
	q.s.env.After(wait, func() {
		if st.awaited() != nil {
			q.s.links.Link.Multicast(kindRead, q.id.encode())
		}
		st.open(2 * (q.s.step() + q.s.spread()))
	})
}

// readAgain tells the children that show no sign of phase two.
func (q *session) readAgain() {
	for _, p := range q.stages[reading].awaited() {
		if !p.reads {
			w := q.id.encode()
			w.Bool(true)
			q.s.links.Link.Send(p.id, kindRead, w, proto.Normal, func(ok bool) {
				p.lost = p.lost || !ok
				q.stages[reading].advance()
			})
		}
	}
}
