package campaign

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

// faults has one line for each kind. A trial uses a random few, since some bugs
// show only where the other kinds leave them room.
var faults = []struct {
	name string
	do   func(*chaos)
}{
	{"partition", (*chaos).partition},
	{"isolate", (*chaos).isolate},
	{"flap", (*chaos).flap},
	{"cut-link", (*chaos).cutLink},
	{"noise", (*chaos).noise},
	{"lag", (*chaos).lag},
	{"crash", (*chaos).crash},
	{"crash-at-write", (*chaos).crashAtWrite},
	{"blackout", (*chaos).blackout},
	{"freeze", (*chaos).freeze},
	{"drift", (*chaos).drift},
	{"bad-disk", (*chaos).badDisk},
	{"slow-disk", (*chaos).slowDisk},
	{"ambush", (*chaos).ambush},
	{"coma", (*chaos).coma},
	{"hoard", (*chaos).hoard},
	{"wipe", (*chaos).wipe},
	{"change-voters", (*chaos).changeVoters},
	{"lose-majority", (*chaos).loseMajority},
	{"leave", (*chaos).leave},
	{"replay", (*chaos).replay},
}

// Faults returns the names of the kinds of fault.
func Faults() []string {
	names := make([]string, len(faults))
	for i, f := range faults {
		names[i] = f.name
	}
	return names
}

// chaos does faults to a mesh under load, and undoes them all in time.
type chaos struct {
	dice
	sim   *sim.Sim
	run   *workload.Run
	log   *slog.Logger
	only  []string      // the kinds of fault to use, if they are not to be drawn
	until time.Duration // all faults are undone by then
	cuts  int

	recording []sim.Packet

	traps  []trap
	target *sim.Host // the victim, while a fault is aimed

	votersChanged bool   // or may yet be, by a call that timed out
	repair        string // what an operator is trying to do, if anything
}

func (c *chaos) start(run *workload.Run) {
	c.run, c.sim.Tap = run, c.tap
	for _, h := range c.sim.Hosts {
		h.Disk.SyncTime = pick(c.dice, time.Millisecond, 10*time.Millisecond, 100*time.Millisecond)
	}
	c.run.Await(func() bool { return c.repair == "" })
	var kinds []func(*chaos)
	for _, i := range c.Perm(len(faults))[:1+c.IntN(len(faults)/2)] {
		kinds = append(kinds, faults[i].do)
	}
	if len(c.only) > 0 {
		kinds = nil
		for _, name := range c.only {
			kinds = append(kinds, faults[slices.Index(Faults(), name)].do)
		}
	}
	gap := pick(c.dice, 2*time.Second, 6*time.Second, 12*time.Second)
	for at := c.sim.World.LoadStart + c.between(0, gap); at < c.until; at += c.between(0, gap) {
		c.sim.After(at, func() { pick(c.dice, kinds...)(c) })
	}
	// Crashes and timeouts may have dropped every request, which would leave recovery untried.
	asked := false
	c.run.Await(func() bool { return asked })
	c.sim.After(c.until+time.Millisecond, func() {
		asked = true
		c.run.AskForLocks(c.IntN(len(c.sim.Hosts)))
	})
}

func (c *chaos) note(format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	c.run.Disturb(what)
	c.log.Info("FAULT " + what)
}

// left returns how long faults may still go on.
func (c *chaos) left() time.Duration { return c.until - c.sim.Now() }

// later undoes a fault: in a moment, at about the length of a lease, or well after.
func (c *chaos) later(undo func()) {
	longest := pick(c.dice, 500*time.Millisecond, 7*time.Second, 7*time.Second, 16*time.Second)
	c.sim.After(min(c.between(longest/5, longest), c.left()), undo)
}

// victim prefers the nodes whose loss matters most: holders and the root, which is the voters' leader.
func (c *chaos) victim() *sim.Host {
	if c.target != nil {
		return c.target
	}
	var hosts []*sim.Host
	switch c.IntN(3) {
	case 0:
		for _, r := range c.run.History.Locks.Requests {
			if r.Granted != history.Never && r.Until() > c.sim.Now() {
				hosts = append(hosts, c.sim.Hosts[r.Node])
			}
		}
	case 1:
		for _, h := range c.sim.Hosts {
			if h.Running() && h.Node.Wave.Root() == h.Node.Env.ID {
				hosts = append(hosts, h)
			}
		}
	}
	if len(hosts) == 0 {
		hosts = c.sim.Hosts
	}
	return pick(c.dice, hosts...)
}

// drawCut parts a victim, and others with the given chance, from the rest.
func (c *chaos) drawCut(company float64) (radio.Cut, string) {
	cut, victim := radio.Cut{Group: make([]int, len(c.sim.Hosts)), OneWay: c.oneIn(3)}, c.victim()
	side := c.IntN(2)
	var groups [2][]string
	for i, h := range c.sim.Hosts {
		if cut.Group[i] = 1 - side; h == victim || c.Float64() < company {
			cut.Group[i] = side
		}
		groups[cut.Group[i]] = append(groups[cut.Group[i]], h.Name)
	}
	if cut.OneWay {
		return cut, fmt.Sprintf("%v cannot hear %v", groups[1], groups[0])
	}
	return cut, fmt.Sprintf("%v from %v", groups[1], groups[0])
}

func (c *chaos) split(cut radio.Cut, what string) (heal func()) {
	c.cuts++
	id := c.cuts
	c.note("partition %d: %s", id, what)
	c.sim.Medium.Partition(id, cut)
	return func() {
		c.note("heal partition %d", id)
		c.sim.Medium.Heal(id)
	}
}

func (c *chaos) partition() { c.later(c.split(c.drawCut(0.4))) }

func (c *chaos) isolate() { c.later(c.split(c.drawCut(0))) }

func (c *chaos) flap() {
	cut, what := c.drawCut(0.3)
	period, over := pick(c.dice, 200*time.Millisecond, time.Second, 4*time.Second), false
	c.later(func() { over = true })
	var turn func()
	turn = func() {
		if over {
			return
		}
		down := min(c.between(0, period), c.left())
		c.sim.After(down, c.split(cut, what))
		c.sim.After(down+c.between(0, period), turn)
	}
	turn()
}

// override changes one direction of a link, or both, for a while.
func (c *chaos) override(l radio.Link, what string) {
	from := c.victim()
	links := c.sim.Truth().AllLinks[from.Index]
	if len(links) == 0 {
		return
	}
	to, both := c.sim.Hosts[pick(c.dice, links...)], c.oneIn(2)
	set := func(l radio.Link, what string) {
		c.note("link from %s to %s (both ways: %t): %s", from.Name, to.Name, both, what)
		l.From, l.To = from.Index, to.Index
		if c.sim.Medium.SetLink(l); both {
			l.From, l.To = l.To, l.From
			c.sim.Medium.SetLink(l)
		}
	}
	set(l, what)
	c.later(func() { set(radio.Link{}, "mended") })
}

func (c *chaos) cutLink() { c.override(radio.Link{State: radio.Down}, "cut") }

func (c *chaos) lag() {
	delay := c.between(50*time.Millisecond, 4*time.Second)
	c.override(radio.Link{Delay: &delay}, "delayed by "+delay.String())
}

func (c *chaos) noise() {
	set := func(n radio.Noise) {
		c.note("noise %+v", n)
		c.sim.Medium.SetNoise(n)
	}
	set(radio.Noise{Loss: pick(c.dice, 0, 0.3, 0.6), Duplicate: pick(c.dice, 0, 0.5), Reorder: pick(c.dice, 0, 0.5)})
	c.later(func() { set(radio.Noise{}) })
}

func (c *chaos) restart(h *sim.Host) {
	if h.Node != nil {
		return
	}
	c.note("restart %s", h.Name)
	if err := h.Start(); err != nil {
		panic(fmt.Sprintf("%s cannot start from its own disk: %v", h.Name, err))
	}
	c.run.Restarted(h.Index)
}

func (c *chaos) crashFor(h *sim.Host) {
	c.note("crash %s", h.Name)
	h.Crash()
	c.later(func() { c.restart(h) })
}

func (c *chaos) crash() { c.crashFor(c.victim()) }

func (c *chaos) blackout() {
	for _, h := range c.sim.Hosts {
		c.crashFor(h)
	}
}

// crashAtWrite restarts the node almost at once, while its peers still await what it had half done.
func (c *chaos) crashAtWrite() {
	h, n := c.victim(), 1+c.IntN(4)
	h.Disk.CrashAtWrite(n, func() {
		c.note("crash %s in the middle of a write", h.Name)
		c.sim.After(min(c.between(0, time.Second), c.left()), func() { c.restart(h) })
	})
	c.sim.After(c.left(), func() { h.Disk.CrashAtWrite(0, nil) })
}

func (c *chaos) freeze() {
	h := c.victim()
	c.note("freeze %s", h.Name)
	h.Freeze()
	c.later(func() { c.thaw(h) })
}

func (c *chaos) thaw(h *sim.Host) {
	c.note("thaw %s", h.Name)
	h.Thaw()
}

func (c *chaos) slowDisk() {
	h := c.victim()
	set := func(d time.Duration) {
		c.note("disk of %s syncs in %v", h.Name, d)
		h.Disk.SyncTime = d
	}
	set(c.between(200*time.Millisecond, 3*time.Second))
	c.later(func() { set(10 * time.Millisecond) })
}

func (c *chaos) drift() {
	if c.sim.World.Time != nil {
		return // mesh time's bound is for oscillators that change their rate slowly
	}
	h, ppm := c.victim(), c.dice.drift(c.sim.World.Scenario)
	c.note("drift %s to %v ppm", h.Name, ppm)
	h.SetDrift(ppm)
}

func (c *chaos) badDisk() {
	h := c.victim()
	set := func(full, flaky bool) {
		c.note("disk of %s: full %t, flaky %t", h.Name, full, flaky)
		h.Disk.Full, h.Disk.Flaky = full, flaky
	}
	full := c.oneIn(2)
	set(full, !full)
	c.later(func() { set(false, false) })
}
