package lease

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"manetd/internal/proto"
)

const (
	changeTimeout = 15 * time.Second // for the node that asks
	changeLife    = 6 * time.Second  // for one attempt at the leader
	enlistTimeout = 2 * time.Second
	rollCall      = 500 * time.Millisecond // for the voters to answer before a change
)

// The outcomes of a request to the leader, or to a node that is to become a voter.
const (
	changeDone byte = iota
	changeRetry
	changeRefused
)

func outcome(code byte, id uint64, why string) []byte {
	w := proto.Writer{code}
	w.Uint64(id)
	w.Text(why)
	return w
}

func readOutcome(reply []byte, err error) (code byte, id uint64, why string) {
	r := proto.NewReader(reply)
	if code, id, why = r.Byte(), r.Uint64(), r.Text(); err != nil || r.Err() != nil {
		return changeRetry, 0, ""
	}
	return code, id, why
}

// refusal is an ErrRefused that reads as its cause alone.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == ErrRefused }

// AddVoter makes the named node a voter, in place of any voter of that name that
// has lost its disk. Adding a sound voter again changes nothing. done is called later.
func (s *Service) AddVoter(name string, done func(error)) { s.requestChange(name, true, done) }

// RemoveVoter takes the vote from a voter, dead or alive. done is called later.
func (s *Service) RemoveVoter(name string, done func(error)) { s.requestChange(name, false, done) }

func (s *Service) requestChange(name string, add bool, done func(error)) {
	if err := proto.CheckName("node", name); err != nil {
		s.env.Finish(done, refusal(err.Error()))
		return
	}
	if !s.working() {
		s.env.Finish(done, fmt.Errorf("the voters cannot be changed from here: %w", s.Ready()))
		return
	}
	_, wasVoter := s.table.seatNamed(name)
	var calling, sent, finished bool
	var next proto.Time
	finish := func(err error) {
		if !finished {
			finished = true
			done(err)
		}
	}
	s.poll(changeTimeout, func(late bool) bool {
		switch {
		case late && sent:
			finish(errors.New("the voters did not confirm the change, which may or may not have been made: check `manetd voters`"))
		case late:
			finish(errors.New("nothing was changed, because no majority of the voters is in reach. If it is gone for good, see `manetd voters recover`"))
		case !finished && !calling && s.env.Now() >= next && s.leaderHeard():
			w := s.header()
			w.Bool(add)
			w.Bool(sent && wasVoter)
			w.Text(name)
			calling, sent = true, true
			s.links.Route.Call(s.leader.node, kindChange, w, proto.Urgent, changeLife+time.Second, func(reply []byte, err error) {
				calling, next = false, s.env.Now().Add(rollCall)
				if code, index, why := readOutcome(reply, err); code == changeRefused {
					finish(refusal(why))
				} else if code == changeDone {
					s.awaitIndex(index, func() { finish(nil) })
					calling = true
				}
			})
		}
		return finished
	})
}

// awaitIndex gives the replica a moment to show what the leader has done.
func (s *Service) awaitIndex(index uint64, then func()) {
	s.Saw(s.leader.node, s.Cluster(), index)
	s.poll(time.Second, func(late bool) bool {
		if !late && s.Index() < index {
			return false
		}
		then()
		return true
	})
}

// leaderHeard reports whether a leader has been in reach just now.
func (s *Service) leaderHeard() bool {
	return s.leader.node != 0 && s.leader.heard != 0 && s.env.Since(s.leader.heard) < Length
}

// change is the one change of voters that a leader works on.
type change struct {
	name     string
	add      bool
	reply    func([]byte)
	began    proto.Time
	calling  bool
	newcomer proto.NodeID
	id       uint64 // of its seat, once it has one
	proposed uint64 // the id whose addition or removal is in the log
}

func (s *Service) serveChange(from proto.NodeID, body []byte, reply func([]byte)) error {
	r := proto.NewReader(body)
	cluster, add, repeated, name := readCluster(r), r.Bool(), r.Bool(), r.Name()
	if r.Err() != nil {
		return r.Err()
	}
	if !s.serves(from, cluster) || s.lead.change != nil {
		reply(outcome(changeRetry, 0, ""))
		return nil
	}
	l := s.lead
	l.change = &change{name: name, add: add, reply: reply, began: s.env.Now()}
	_, votes := s.table.seatNamed(name)
	switch {
	case !add && !votes && !repeated:
		l.finishChange(changeRefused, fmt.Sprintf("%s is not a voter: the voters are %s", name, strings.Join(s.table.voterNames(), ", ")))
	case !add && votes && len(s.table.voters) == 1:
		l.finishChange(changeRefused, name+" is the only voter: add another first")
	case add && !votes && len(s.table.voters) >= MaxVoters:
		l.finishChange(changeRefused, fmt.Sprintf("there are %d voters, which is the limit: remove one first", MaxVoters))
	}
	return nil
}

func (l *leadership) finishChange(code byte, why string) {
	if c := l.change; c != nil {
		l.change = nil
		c.reply(outcome(code, l.Index(), why))
	}
}

// stepChange takes the next step from how the table stands now.
func (l *leadership) stepChange() {
	c := l.change
	if c == nil {
		return
	}
	old, votes := l.table.seatNamed(c.name)
	switch {
	case c.add && votes && old.id == c.id, !c.add && !votes:
		l.finishChange(changeDone, "")
	case l.env.Since(c.began) > changeLife:
		l.finishChange(changeRetry, "")
	case c.add && c.id == 0:
		l.enlist(c)
	case votes && old.id == l.raft.ID():
		// A leader that removed itself might be gone before the others knew.
		if !l.handOver() {
			l.finishChange(changeRefused, "no other voter is in reach to take over from "+c.name)
		}
	case votes:
		l.reconfigure(c, old, false)
	default:
		l.reconfigure(c, seat{c.id, c.name}, true)
	}
}

// enlist asks the newcomer for the id of its seat.
func (l *leadership) enlist(c *change) {
	named := l.links.Wave.Named(c.name)
	if len(named) == 0 && l.env.Since(c.began) > enlistTimeout {
		l.finishChange(changeRefused, fmt.Sprintf("no node named %s is in reach of the voters: see `manetd members`", c.name))
	}
	if len(named) > 1 && l.env.Since(c.began) > changeLife-time.Second {
		l.finishChange(changeRefused, fmt.Sprintf("two nodes are named %s: give each its own name", c.name))
	}
	if len(named) != 1 || c.calling {
		return
	}
	w := l.header()
	w.Uint(l.table.index)
	w.Count(l.table.level)
	c.calling, c.newcomer = true, named[0].ID()
	l.links.Route.Call(c.newcomer, kindEnlist, w, proto.Urgent, enlistTimeout, func(reply []byte, err error) {
		c.calling = false
		switch code, id, why := readOutcome(reply, err); {
		case l.change != c:
		case code == changeRefused:
			l.finishChange(code, fmt.Sprintf("%s cannot vote: %s", c.name, why))
		case code == changeDone:
			c.id = id
		}
	})
}

func (s *Service) serveEnlist(from proto.NodeID, body []byte, reply func([]byte)) error {
	r := proto.NewReader(body)
	cluster, index, level := readCluster(r), r.Uint(), r.Count(maxLevel)
	if r.Err() != nil {
		return r.Err()
	}
	same := s.Saw(from, cluster, index)
	switch {
	case s.unfit() != "":
		reply(outcome(changeRefused, 0, s.unfit()))
	case level > s.level:
		reply(outcome(changeRefused, 0, "it runs an older release than the voters"))
	case !same && s.table != nil:
		reply(outcome(changeRefused, 0, fmt.Sprintf("it belongs to cluster %s, not %s", s.table.cluster, cluster)))
	case !same || s.table.index < index: // it must first see whether an old seat of its is gone
		reply(outcome(changeRetry, 0, ""))
	case s.voting.unseatedAt != 0:
		s.retire()
		reply(outcome(changeRetry, 0, ""))
	default:
		s.raft.Enlist(func(id uint64) { reply(outcome(changeDone, id, "")) })
	}
	return nil
}

// reconfigure proposes to add or remove one seat, unless the voters that would
// then be in reach are too few to undo it.
func (l *leadership) reconfigure(c *change, v seat, add bool) {
	if c.proposed == v.id {
		return
	}
	after := slices.DeleteFunc(slices.Clone(l.table.voters), func(other seat) bool { return other.id == v.id })
	present, total := 0, len(after)
	for _, other := range after {
		if p := l.pledges[other.id]; other.id == l.raft.ID() || p != nil && p.at >= c.began {
			present++
		}
	}
	op := proto.Writer{opRemoveVoter}
	op.Uint64(v.id)
	if add {
		op[0] = opAddVoter
		op.Text(v.name)
		present, total = present+1, total+1
		l.heardVoter(v.id, c.newcomer)
	}
	switch {
	case present >= majority(total) && l.quiet != proto.Never:
		c.proposed = v.id
		l.raft.Reconfigure(v.id, add, op)
	case l.env.Since(c.began) < changeLife/2:
		l.confirm()
	default:
		l.finishChange(changeRefused, fmt.Sprintf("only %d of the %d voters that would be left are in reach, which is no majority: remove a dead voter first", present, total))
	}
}
