package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	// MaxOpen is how many queries one node may have open.
	MaxOpen = 64
	// MaxResult bounds the bytes of values in one result.
	MaxResult = 8 << 20

	maxNodes     = 2 * wave.MaxMembers
	maxAttempt   = 30 * time.Second
	maxRecalls   = 5 // in a row that bring nothing
	manyListed   = 8
	maxRecallGap = 400 * time.Millisecond
	retryPause   = 100 * time.Millisecond
)

// Why a valid request can fail.
var (
	ErrBusy      = fmt.Errorf("over the limit of %d open queries on one node, or of %d in the mesh: ask less often", MaxOpen, maxSessions)
	ErrOversized = fmt.Errorf("the result is over the limit of %d bytes: ask for fewer keys, or use a filter", MaxResult)
	ErrAggregate = errors.New("no aggregate")
)

// ask is one attempt at a query, at its issuer.
type ask struct {
	*session
	qualified float64
	done      func(*Result, error)

	phase    phase
	known    []wave.Member // at the start
	roll     map[proto.NodeID]entry
	joined   map[proto.NodeID]entry // too late for the roll
	answers  map[proto.NodeID]answer
	totals   []Total
	bytes    int
	unserved []proto.NodeID // leads that were open when phase one ended

	recalls                 int  // since the last news
	chased                  bool // the latest recall was for a likely node
	check, patience, cutoff *proto.Timer
	deadline                proto.Time
}

// Ask puts a question to the mesh, and calls done once, later. It fails at once
// if the request is not valid, or with ErrBusy. A result that misses the required
// level is still a result: the last attempt's, unless an earlier one was better.
// After cancel no further attempt starts.
func (s *Service) Ask(r Request, done func(*Result, error)) (cancel func(), err error) {
	wanted, err := r.spec()
	if err != nil {
		return nil, err
	}
	if s.asking >= MaxOpen || len(s.sessions) >= maxSessions {
		return nil, ErrBusy
	}
	s.asking++
	began := s.env.Now()
	deadline := began.Add(cmp.Or(r.Timeout, DefaultTimeout))
	var best *Result
	var attempts int
	var try func()
	judge := func(result *Result, err error) {
		attempts++
		if err == nil && (best == nil || result.Level >= best.Level || result.Level.Meets(r.Require)) {
			best = result
		}
		pause := retryPause * time.Duration(min(attempts, 10))
		if err == nil && !best.Level.Meets(r.Require) && s.env.Now().Add(pause) < deadline && len(s.sessions) < maxSessions {
			s.env.After(s.env.Between(pause/2, pause), try)
			return
		}
		s.asking--
		if err != nil {
			done(nil, err)
			return
		}
		best.Attempts, best.Took = attempts, s.env.Since(began)
		s.count(best)
		done(best, nil)
	}
	try = func() {
		wanted.life = min(max(deadline.Sub(s.env.Now()), time.Millisecond), maxAttempt)
		s.attempt(wanted, cmp.Or(r.Qualified, DefaultQualified), judge)
	}
	try()
	return func() { deadline = began }, nil
}

func (s *Service) count(r *Result) {
	s.stats.Results[r.Level]++
	s.stats.Missing += uint64(len(r.Missing))
	for _, f := range s.onResult {
		f(r)
	}
}

func (s *Service) attempt(wanted spec, qualified float64, done func(*Result, error)) {
	s.serial++
	a := &ask{
		qualified: qualified, done: done, known: s.links.Wave.Members(), deadline: s.env.Now().Add(wanted.life),
		roll: map[proto.NodeID]entry{}, joined: map[proto.NodeID]entry{}, answers: map[proto.NodeID]answer{},
	}
	wanted.members = digest(a.known)
	a.session = s.enrol(wanted, invite{id: queryID{s.env.ID, s.serial}, spec: wanted.encode()})
	a.check, a.patience = s.env.NewTimer(a.review), s.env.NewTimer(a.losePatience)
	a.cutoff = s.env.After(wanted.life/2, a.endPhase)
	s.asks[a.id] = a
}

func digest(members []wave.Member) (sum uint32) {
	for _, m := range members {
		sum += uint32(m.ID())
	}
	return sum
}

func placeOf(members []wave.Member, id proto.NodeID) (int, bool) {
	return slices.BinarySearchFunc(members, id, func(m wave.Member, id proto.NodeID) int { return cmp.Compare(m.ID(), id) })
}

// resolve turns a place into an address, and reports whether there is one.
func (a *ask) resolve(n *who) bool {
	if n.node == 0 && n.place < len(a.known) {
		n.node = a.known[n.place].ID()
	}
	return n.node != 0
}

// take books a report. Whatever follows from it waits until the event is over.
func (a *ask) take(m report) {
	news := false
	for i := range m.plain.All() {
		m.entries = append(m.entries, entry{who: who{place: i}, edition: 1})
	}
	m.answers = slices.Clone(m.answers)
	for i := range m.answers {
		if !a.resolve(&m.answers[i].who) {
			return
		}
	}
	for _, e := range m.entries {
		if !a.resolve(&e.who) {
			continue
		}
		table := a.roll
		if _, enrolled := a.roll[e.node]; a.phase == reading && !enrolled {
			table = a.joined
		}
		old, had := table[e.node]
		if e.edition > old.edition && len(table) < maxNodes {
			for i := range e.places.All() {
				if i < len(a.known) {
					e.leads = append(e.leads, a.known[i].ID())
				}
			}
			table[e.node], news = e, news || !had
		}
	}
	if a.phase == reading && a.takeAnswers(m) || news {
		a.recalls = 0
		a.patience.Stop()
	}
	a.check.Within(0)
}

func (a *ask) takeAnswers(m report) (news bool) {
	// Totals are taken whole or not at all. The nodes of a report that is
	// refused are recalled, and then answer one by one.
	for _, b := range m.answers {
		_, repeat := a.answers[b.node]
		_, enrolled := a.roll[b.node]
		if a.aggregate != NoAggregate && b.outcome == matched && (repeat && a.s.fault != CountRepeats || !enrolled && a.steady) {
			return false
		}
	}
	if len(a.answers)+len(m.answers) > 2*maxNodes {
		return false
	}
	a.totals = a.aggregate.merge(a.totals, m.totals)
	for _, b := range m.answers {
		if _, repeat := a.answers[b.node]; !repeat {
			a.answers[b.node], news = b, true
			a.bytes += report{answers: []answer{b}}.size()
		}
	}
	return news
}

// awaited returns the nodes that the phase still lacks. The likely ones have
// been heard or are somebody's neighbours. The rest are only listed as members,
// as a node is for a few seconds after it has left.
func (a *ask) awaited() (likely, listed []proto.NodeID) {
	if a.phase == reading {
		likely = slices.Collect(maps.Keys(a.roll))
		if !a.steady {
			likely = slices.AppendSeq(likely, maps.Keys(a.joined))
		}
		likely = slices.DeleteFunc(likely, func(id proto.NodeID) bool { _, in := a.answers[id]; return in })
		slices.Sort(likely)
		return likely, nil
	}
	for _, id := range a.leaders() {
		for _, lead := range a.roll[id].leads {
			if _, in := a.roll[lead]; !in {
				likely = append(likely, lead)
			}
		}
	}
	slices.Sort(likely)
	likely = slices.Compact(likely)
	for _, m := range a.known {
		if _, in := a.roll[m.ID()]; !in && a.hops == 0 && !slices.Contains(likely, m.ID()) {
			listed = append(listed, m.ID())
		}
	}
	return likely, listed
}

// leaders returns the nodes whose leads are in scope: those short of the limit
// of hops, over the links that have been reported.
func (a *ask) leaders() []proto.NodeID {
	if a.hops == 0 {
		return slices.Collect(maps.Keys(a.roll))
	}
	found, distance := []proto.NodeID{a.s.env.ID}, map[proto.NodeID]int{a.s.env.ID: 0}
	for i := 0; i < len(found) && distance[found[i]]+1 < a.hops; i++ {
		for _, lead := range a.roll[found[i]].leads {
			if _, seen := distance[lead]; !seen {
				found, distance[lead] = append(found, lead), distance[found[i]]+1
			}
		}
	}
	return found
}

// review ends the phase if nobody is awaited, and else sets how long to wait for
// news. That is capped, since a large result stretches the round trips behind it.
func (a *ask) review() {
	if a.bytes > MaxResult {
		a.finish(nil, ErrOversized)
		return
	}
	likely, listed := a.awaited()
	st := &a.stages[a.phase]
	switch {
	case a.phase == enrolling && !st.closed:
	case len(likely) == 0 && (len(listed) == 0 || a.recalls > 0 && a.chased):
		a.endPhase()
	case a.recalls > 0:
	case !st.closed:
		a.patience.Within(maxRecallGap)
	case len(listed) > manyListed:
		// A whole branch is more likely slow than lost, and recalling it would fill the air.
		a.patience.Within(min(a.hold(), maxRecallGap))
	case len(likely) == 0 || a.phase == enrolling && st.awaited() == nil:
		// Long enough for a node that missed an invitation, and joined late under a leaf.
		a.patience.Within(min(a.hold()/4, maxRecallGap))
	default:
		a.patience.Within(min(a.hold()/2*time.Duration(1+min(a.bytes/(4*fullReport), 8)), maxRecallGap))
	}
}

func (a *ask) losePatience() {
	likely, listed := a.awaited()
	if len(likely) == 0 && (len(listed) == 0 || a.recalls > 0) || a.recalls >= maxRecalls {
		a.endPhase()
		return
	}
	// Not before all have had their turn, or the answers to two recalls would pile up.
	wait := min(a.hold()/2<<a.recalls, maxRecallGap) + time.Duration(min(len(likely), maxRecalled))*min(a.s.step(), maxTurn)
	if len(likely) == 0 {
		wait /= 2
	}
	a.recalls, a.chased = a.recalls+1, len(likely) > 0
	a.patience.After(wait)
	a.sendRecall(append(likely, listed...))
}

func (a *ask) endPhase() {
	if a.phase == reading {
		a.stages[reading].close()
		a.finish(a.assess())
		return
	}
	a.stages[enrolling].close()
	a.unserved, _ = a.awaited()
	a.phase, a.recalls = reading, 0
	a.patience.Stop()
	a.cutoff.At(a.deadline)
	a.read()
	a.stages[reading].flush() // our own answer need not wait for our children
}

func (a *ask) finish(r *Result, err error) {
	a.check.Stop()
	a.patience.Stop()
	a.cutoff.Stop()
	delete(a.s.asks, a.id)
	a.done(r, err)
}
