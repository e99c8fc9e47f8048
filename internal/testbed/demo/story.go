package demo

import (
	"fmt"
	"io"
	"strings"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/replay"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

const (
	patience = 25 * time.Second       // for one chapter
	pause    = time.Second            // between chapters, for the reader
	landing  = 400 * time.Millisecond // how long a node keeps the lock
	topic    = "news"
)

var pad = history.Lock{Name: "landing-pad", Slots: 1, Mode: "leased"}

const ending = `
Try a mesh yourself:

    manetd lab up --graph 'a-b b-c c-d'
    manetd lab exec a -- manetd lock door -- echo inside
    manetd lab down
`

// story runs on the driver's loop.
type story struct {
	workload.Driver
	world *scenario.World
	out   io.Writer
	done  func()

	history  *history.History
	recorder *replay.Recorder

	chapter int
	over    bool
	err     error
	last    *history.LockRequest // the latest to be granted the pad
}

// chapter is a part of the story. It calls next when it is told.
type chapter struct {
	title string
	tell  func(next func())
}

func (s *story) begin(d workload.Driver, done func()) {
	s.Driver, s.done = d, done
	s.history = &history.History{Nodes: s.world.Plan.Names, Voters: s.world.Voters, Locks: &history.Locks{Locks: []history.Lock{pad}}}
	s.recorder = replay.Record(d, s.world, s.history, workload.Forever(d), replay.SimulatorPeriod)
	s.tell([]chapter{
		{"The nodes find each other", s.form},
		{"One corner broadcasts", s.broadcast},
		{"The four corners ask for one lock at once", s.share},
		{"The holder dies", s.loseHolder},
		{"It comes back", s.comeBack},
	})
}

func (s *story) tell(chapters []chapter) {
	if len(chapters) == 0 {
		fmt.Fprintf(s.out, "\nThe lock never had two holders, and its fence only rose.\n%s", ending)
		s.end(nil)
		return
	}
	s.chapter++
	fmt.Fprintf(s.out, "\n%d. %s\n", s.chapter, chapters[0].title)
	told := false
	s.After(patience, func() {
		if !told {
			s.end(fmt.Errorf("%q was not over after %v; is this machine very busy?", chapters[0].title, patience))
		}
	})
	chapters[0].tell(func() {
		told = true
		s.After(pause, func() { s.tell(chapters[1:]) })
	})
}

func (s *story) end(err error) {
	if !s.over {
		s.over, s.err = true, err
		s.history.Stop, s.history.End = s.Now(), s.Now()
		s.done()
	}
}

func (s *story) say(format string, args ...any) {
	fmt.Fprintf(s.out, "  %5.1f s  %s\n", s.Now().Seconds(), fmt.Sprintf(format, args...))
}

func (s *story) name(node int) string { return s.world.Nodes[node].Name }

// since words a time gone by.
func (s *story) since(then time.Duration) string {
	d := s.Now() - then
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// await asks the nodes in turn, each until its view is good, and then passes on all views.
func (s *story) await(good func(history.View) bool, then func([]history.View)) {
	var views []history.View
	var ask func()
	ask = func() {
		if len(views) == len(s.world.Nodes) {
			then(views)
			return
		}
		s.View(len(views), func(v history.View, err error) {
			if err != nil || !good(v) {
				s.After(50*time.Millisecond, ask)
				return
			}
			views = append(views, v)
			ask()
		})
	}
	ask()
}

func (s *story) listsAll(v history.View) bool { return len(v.Members) == len(s.world.Nodes) }

func (s *story) form(next func()) {
	s.await(s.listsAll, func([]history.View) {
		s.say("every node lists all %d", len(s.world.Nodes))
		s.await(func(v history.View) bool { return v.LocksReady }, func(views []history.View) {
			var relays []string
			for node, v := range views {
				if v.Backbone {
					relays = append(relays, s.name(node))
				}
			}
			s.say("every node can take locks; the backbone is %s", strings.Join(relays, " "))
			next()
		})
	})
}

func (s *story) broadcast(next func()) {
	const message = "wind is rising"
	var sent time.Duration
	nodes, live, got := len(s.world.Nodes), 0, 0
	hear := func(e workload.TopicEvent) {
		if e.Live {
			if live++; live == nodes {
				s.say("%s publishes %q", s.name(topLeft), message)
				sent = s.Now()
				s.Publish(topLeft, topic, []byte(message), s.endOnError)
			}
		} else if string(e.Data) == message {
			if got++; got == nodes {
				s.say("all %d have it after %s, up to 5 hops away", nodes, s.since(sent))
				next()
			}
		}
	}
	for node := range nodes {
		s.Subscribe(node, topic, hear)
	}
}

func (s *story) endOnError(err error) {
	if err != nil {
		s.end(err)
	}
}

// take asks for the pad, and checks the grant against the one before.
func (s *story) take(node int, granted func(g *history.LockRequest, release func())) {
	mine := &history.LockRequest{Node: node, Made: s.Now(), Granted: history.Never, Released: history.Never}
	s.history.Locks.Requests = append(s.history.Locks.Requests, mine)
	var hangUp func()
	release := func() {
		mine.Released = s.Now()
		hangUp()
	}
	hangUp = s.Acquire(node, pad, func(e workload.LockEvent) {
		switch held := mine.Granted != history.Never; {
		case e.Waiting != "":
		case !held && e.Err != nil:
			s.end(fmt.Errorf("%s was refused %s: %w", s.name(node), pad.Name, e.Err))
		case e.Err != nil || e.Lost:
			mine.Lost = true // the grant runs on until it expires
		case held:
			mine.Expires = max(mine.Expires, e.Expires)
		case s.last != nil && (s.last.Until() > s.Now() || s.last.Fence >= e.Fence):
			s.end(fmt.Errorf("at %v %s got fence %d, though %s had fence %d until %v",
				s.Now(), s.name(node), e.Fence, s.name(s.last.Node), s.last.Fence, s.last.Until()))
		default:
			mine.Granted, mine.Fence, mine.Expires = s.Now(), e.Fence, e.Expires
			s.last = mine
			granted(mine, release)
		}
	})
}

// disturb applies a fault, or its end, to the bottom right corner.
func (s *story) disturb(kind scenario.EventKind) {
	e := scenario.Event{Kind: kind, Node: bottomRight}
	s.history.Faults = append(s.history.Faults, history.Fault{At: s.Now(), What: s.world.Describe(e)})
	s.Apply(e)
}

func (s *story) share(next func()) {
	corners := []int{topLeft, topRight, bottomLeft, bottomRight}
	free, served := s.Now(), 0
	for _, node := range corners {
		s.take(node, func(g *history.LockRequest, release func()) {
			after := "the last holder let go"
			if served++; served == 1 {
				after = "asking, which created it"
			}
			s.say("%s holds %s with fence %d, %s after %s", s.name(node), pad.Name, g.Fence, s.since(free), after)
			s.After(landing, func() {
				release()
				if free = s.Now(); served == len(corners) {
					next()
				}
			})
		})
	}
}

func (s *story) loseHolder(next func()) {
	s.take(bottomRight, func(victim *history.LockRequest, _ func()) {
		s.say("%s holds %s with fence %d, and %s waits for it", s.name(bottomRight), pad.Name, victim.Fence, s.name(topLeft))
		var killed time.Duration
		s.After(pause, func() {
			s.disturb(scenario.Crash)
			killed = s.Now()
			s.say("%s is killed, and tells nobody. Its grant has %.1f s to run", s.name(bottomRight), (victim.Until() - killed).Seconds())
		})
		s.take(topLeft, func(g *history.LockRequest, release func()) {
			s.say("%s holds %s with fence %d, %s after the kill", s.name(topLeft), pad.Name, g.Fence, s.since(killed))
			s.say("the dead node's grant ran out %s before, so the two never overlapped", s.since(victim.Until()))
			s.After(landing, func() {
				release()
				next()
			})
		})
	})
}

func (s *story) comeBack(next func()) {
	s.disturb(scenario.Restart)
	s.say("%s starts again", s.name(bottomRight))
	s.await(func(v history.View) bool { return s.listsAll(v) && v.LocksReady }, func([]history.View) {
		s.say("every node lists all %d again", len(s.world.Nodes))
		s.take(bottomRight, func(g *history.LockRequest, release func()) {
			s.say("%s holds %s with fence %d", s.name(bottomRight), pad.Name, g.Fence)
			release()
			next()
		})
	})
}
