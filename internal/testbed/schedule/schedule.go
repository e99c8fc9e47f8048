// Package schedule turns a world into a list of link changes for emulators, such
// as netem, that treat each link by itself and so know nothing of collisions.
//
// Collisions become burst loss. A hidden terminal of a link is a node that the
// receiver hears and the sender does not. If each is on air a share Busy of the
// time, at random and with frames of one length, a frame survives h of them with
// chance exp(-2·Busy·h), as in pure ALOHA. A Gilbert-Elliott chain loses the rest.
package schedule

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

// Model says how links are sampled and how collisions are estimated.
type Model struct {
	Step  time.Duration // between samples
	Busy  float64       // share of the time that each node transmits
	Burst float64       // mean number of frames lost in a row, at least 1
}

// DefaultModel returns the model that docs/netns.md compares with the lab.
func DefaultModel() Model { return Model{Step: 250 * time.Millisecond, Busy: 0.01, Burst: 2} }

// Link is the state of one direction of a link. The zero Link is down.
type Link struct {
	Up     bool
	Loss   float64 // at random, outside bursts
	Delay  time.Duration
	Hidden int
}

// Change says what a link is like from some time on. Times count from the start of the load.
type Change struct {
	At       time.Duration
	From, To int
	Link
}

// Collided returns the share of frames that so many hidden terminals destroy.
func (m Model) Collided(hidden int) float64 { return 1 - fmath.Exp(-2*m.Busy*float64(hidden)) }

// Chain returns the chances, per frame, of entering and of leaving a burst. Its
// share of time in bursts, enter/(enter+leave), is Collided. Where bursts of the
// wanted length cannot add up to that, they are longer.
func (m Model) Chain(hidden int) (enter, leave float64) {
	share := m.Collided(hidden)
	if leave = 1 / m.Burst; leave*share < 1-share {
		return leave * share / (1 - share), leave
	}
	return 1, (1 - share) / share
}

// Changes yields the links that are up at the start, and then each change, in order of time.
func (m Model) Changes(w *scenario.World) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		medium, events := w.NewMedium(radio.Host{}), w.Events
		var before [][]Link
		for at := time.Duration(0); at < w.Duration; at += m.Step {
			for ; len(events) > 0 && events[0].At <= w.LoadStart+at; events = events[1:] {
				events[0].Apply(medium)
			}
			links := sample(medium, w.LoadStart+at, len(w.Nodes))
			for from, row := range links {
				for to, link := range row {
					changed := before == nil && link.Up || before != nil && link != before[from][to]
					if changed && !yield(Change{at, from, to, link}) {
						return
					}
				}
			}
			if before = links; w.Plan.Fixed() && len(events) == 0 {
				return
			}
		}
	}
}

// sample returns the links by sender and receiver.
func sample(medium *radio.Medium, now time.Duration, nodes int) [][]Link {
	links, hears := make([][]Link, nodes), make([][]int, nodes)
	for from := range links {
		links[from] = make([]Link, nodes)
		for _, l := range medium.Listeners(now, from) {
			links[from][l.Node] = Link{Up: true, Loss: l.Loss, Delay: l.Delay}
			hears[l.Node] = append(hears[l.Node], from)
		}
	}
	for to, senders := range hears {
		for _, from := range senders {
			for _, other := range senders {
				if other != from && !links[other][from].Up {
					links[from][to].Hidden++
				}
			}
		}
	}
	return links
}

// MaxNodes bounds the work of a sample, which grows as the square of the nodes.
const MaxNodes = 250

// Write prints the schedule as columns under a heading. If anything can change
// after the start, a last line says when the world ends.
func (m Model) Write(out io.Writer, w *scenario.World) error {
	if len(w.Nodes) > MaxNodes {
		return fmt.Errorf("%d nodes are over the limit of %d for a link schedule: use fewer, or 'manetd sim run'", len(w.Nodes), MaxNodes)
	}
	text := bufio.NewWriter(out)
	fmt.Fprintln(text, "# ms from to state loss% enter% leave% delay_us bit/s hidden")
	for c := range m.Changes(w) {
		state := "down"
		if c.Up {
			enter, leave := m.Chain(c.Hidden)
			state = fmt.Sprintf("up %.3f %.3f %.3f %d %.0f %d", 100*c.Loss, 100*enter, 100*leave, c.Delay.Microseconds(), w.Radio.BitRate, c.Hidden)
		}
		if _, err := fmt.Fprintln(text, c.At.Milliseconds(), w.Nodes[c.From].Name, w.Nodes[c.To].Name, state); err != nil {
			return err
		}
	}
	if !w.Plan.Fixed() || len(w.Events) > 0 {
		fmt.Fprintf(text, "%d - - end\n", w.Duration.Milliseconds())
	}
	return text.Flush()
}
