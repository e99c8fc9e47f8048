package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/radio"
)

// MaxEvents is the most events that the faults of a run may come to.
const MaxEvents = 20_000

// EventKind is what an event does.
type EventKind string

// The kinds of event. Restart only ever follows Crash, and Thaw only Freeze,
// though a frozen node may crash instead.
const (
	Partition EventKind = "partition"
	Heal      EventKind = "heal"
	Noise     EventKind = "noise"
	Crash     EventKind = "crash"
	Restart   EventKind = "restart"
	Freeze    EventKind = "freeze"
	Thaw      EventKind = "thaw"
	Drift     EventKind = "drift"
)

// Event is one step of a fault.
type Event struct {
	At   time.Duration
	Kind EventKind
	Node int // -1 for Partition, Heal and Noise

	Wipe  bool        // Restart: with an empty disk
	PPM   float64     // Drift: how fast the clock runs from now on
	ID    int         // Partition and Heal: which cut, from 1
	Cut   radio.Cut   // Partition
	Noise radio.Noise // Noise: all of it from now on
}

// Apply does the medium's part of the event. The host does the rest of Crash,
// Restart, Freeze, Thaw and Drift. A frozen node's radio stays on.
func (e Event) Apply(m *radio.Medium) {
	switch e.Kind {
	case Partition:
		m.Partition(e.ID, e.Cut)
	case Heal:
		m.Heal(e.ID)
	case Noise:
		m.SetNoise(e.Noise)
	case Crash, Restart:
		m.SetOn(e.Node, e.Kind == Restart)
	case Freeze, Thaw, Drift:
	}
}

// Describe says what an event does, for people.
func (w *World) Describe(e Event) string {
	switch {
	case e.Kind == Partition:
		sizes := make([]int, slices.Max(e.Cut.Group)+1)
		for _, group := range e.Cut.Group {
			sizes[group]++
		}
		return fmt.Sprintf("partition %d into %v nodes%s", e.ID, sizes, map[bool]string{true: ", one way"}[e.Cut.OneWay])
	case e.Kind == Heal:
		return fmt.Sprintf("heal partition %d", e.ID)
	case e.Kind == Noise:
		return fmt.Sprintf("lose %.0f%%, duplicate %.0f%%, reorder %.0f%%", 100*e.Noise.Loss, 100*e.Noise.Duplicate, 100*e.Noise.Reorder)
	case e.Kind == Drift:
		return fmt.Sprintf("drift %s at %.1f ppm", w.Nodes[e.Node].Name, e.PPM)
	case e.Wipe:
		return fmt.Sprintf("restart %s with an empty disk", w.Nodes[e.Node].Name)
	}
	return fmt.Sprintf("%s %s", e.Kind, w.Nodes[e.Node].Name)
}

// timeline turns faults into events.
type timeline struct {
	*World
	field *mobility.Field
	graph radio.Graph // of a fixed plan
	steps []Event     // unordered; a Noise is one fault's share, and its ID tells faults apart
	size  int
	cuts  int
}

func (w *World) makeEvents() error {
	t := timeline{World: w, field: mobility.NewField(w.Plan)}
	for i, f := range w.Fault {
		if w.LoadStart+f.At > w.End {
			w.Notes = append(w.Notes, fmt.Sprintf("fault %d, at %v, comes after the end of the run", i+1, f.At))
			continue
		}
		if t.expand(f); t.full() {
			return keyErrorf(fmt.Sprintf("fault.%d", i+1), "the faults come to over %d events, which is the limit: use fewer, or a longer flap", MaxEvents)
		}
	}
	if t.drawFaults(); t.full() {
		return keyErrorf("faults.rate", "the faults come to over %d events, which is the limit: lower the rate or the duration", MaxEvents)
	}
	slices.SortStableFunc(t.steps, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	t.play()
	return nil
}

func (t *timeline) full() bool { return t.size > MaxEvents }

// add takes a time as scenarios give it.
func (t *timeline) add(at time.Duration, e Event) {
	if t.size++; t.LoadStart+at <= t.End {
		e.At = t.LoadStart + at
		t.steps = append(t.steps, e)
	}
}

// span adds a fault's beginning and, if it has a length, its end.
func (t *timeline) span(f Fault, begin, end Event) {
	if t.add(f.At, begin); f.For > 0 {
		t.add(f.At+f.For, end)
	}
}

func (t *timeline) expand(f Fault) {
	switch f.Kind {
	case "partition":
		t.partition(f, t.scriptedSides(f))
	case "heal":
		t.add(f.At, Event{Kind: Heal, Node: -1})
	case "duplicate", "reorder", "loss":
		noise := map[string]radio.Noise{"duplicate": {Duplicate: f.Share}, "reorder": {Reorder: f.Share}, "loss": {Loss: f.Share}}[f.Kind]
		t.span(f, Event{Kind: Noise, Node: -1, ID: t.size, Noise: noise}, Event{Kind: Noise, Node: -1, ID: t.size})
	}
	for _, name := range f.Nodes {
		node := t.index[name]
		switch kind := EventKind(f.Kind); kind {
		case Crash:
			t.span(f, Event{Kind: Crash, Node: node}, Event{Kind: Restart, Node: node, Wipe: f.Wipe})
		case Drift:
			t.span(f, Event{Kind: Drift, Node: node, PPM: f.PPM}, Event{Kind: Drift, Node: node, PPM: t.Nodes[node].DriftPPM})
		default:
			t.span(f, Event{Kind: kind, Node: node, Wipe: f.Wipe}, Event{Kind: Thaw, Node: node})
		}
	}
}

func (t *timeline) partition(f Fault, groups []int) {
	t.cuts++
	cut := Event{Kind: Partition, Node: -1, ID: t.cuts, Cut: radio.Cut{Group: groups, OneWay: f.OneWay}}
	heal := Event{Kind: Heal, Node: -1, ID: t.cuts}
	if f.Flap == 0 {
		t.span(f, cut, heal)
		return
	}
	end := t.Duration
	if f.For > 0 {
		end = f.At + f.For
	}
	for _, other := range t.Fault {
		if f.For == 0 && other.Kind == "heal" && other.At > f.At {
			end = min(end, other.At)
		}
	}
	for at := f.At; at < end && !t.full(); at += 2 * f.Flap {
		t.span(Fault{At: at, For: min(f.Flap, end-at)}, cut, heal)
	}
}

func (t *timeline) scriptedSides(f Fault) []int {
	if len(f.Groups) == 0 {
		return t.sides(t.LoadStart+f.At, 0, len(t.Nodes)/2)
	}
	groups := slices.Repeat([]int{len(f.Groups)}, len(t.Nodes))
	for group, names := range f.Groups {
		for _, node := range t.Select(names) {
			groups[node] = group
		}
	}
	return groups
}

// sides puts count nodes that lie together in group 0, and the rest in group 1.
// Where, from 0 up to 1, picks them: it is a compass direction, starting in
// the west, or in a fixed graph the node that they are nearest to.
func (t *timeline) sides(at time.Duration, where float64, count int) []int {
	distance := make([]float64, len(t.Nodes))
	if t.Plan.Fixed() {
		if t.graph == nil {
			t.graph = t.NewMedium(radio.Host{}).Graph(0)
		}
		for i, hops := range t.graph.Hops(int(where * float64(len(t.Nodes)))) {
			if distance[i] = float64(hops); hops == mobility.Unreachable {
				distance[i] = math.Inf(1)
			}
		}
	} else {
		angle := float64(2 * math.Pi * where)
		east, north := fmath.Cos(angle), fmath.Sin(angle)
		points, _ := t.field.Positions(at)
		for i, p := range points {
			distance[i] = float64(p.X*east) + float64(p.Y*north)
		}
	}
	nodes := t.Select(nil)
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(distance[a], distance[b]) })
	groups := make([]int, len(nodes))
	for _, node := range nodes[count:] {
		groups[node] = 1
	}
	return groups
}

// play goes through the steps and keeps those that change something, so that a
// host need not ask whether a node that it is told to crash is still running.
func (t *timeline) play() {
	state := map[int]EventKind{} // Crash or Freeze, for the nodes that are not running
	var cuts []int
	noises := map[int]radio.Noise{}
	emit := func(e Event) { t.Events, t.FaultsEnd = append(t.Events, e), e.At }
	for _, e := range t.steps {
		switch e.Kind {
		case Partition:
			cuts = append(cuts, e.ID)
		case Heal:
			cuts = slices.DeleteFunc(cuts, func(id int) bool {
				healed := e.ID == 0 || e.ID == id
				if healed {
					emit(Event{At: e.At, Kind: Heal, Node: -1, ID: id})
				}
				return healed
			})
			continue
		case Noise:
			if noises[e.ID] = e.Noise; e.Noise == (radio.Noise{}) {
				delete(noises, e.ID)
			}
			e.ID, e.Noise = 0, worst(noises)
		case Crash, Freeze:
			if state[e.Node] == Crash || state[e.Node] == e.Kind {
				continue
			}
			state[e.Node] = e.Kind
		case Restart:
			if state[e.Node] != Crash {
				emit(Event{At: e.At, Kind: Crash, Node: e.Node})
			}
			delete(state, e.Node)
		case Thaw:
			if state[e.Node] != Freeze {
				continue
			}
			delete(state, e.Node)
		case Drift:
		}
		emit(e)
	}
	t.Lasting = len(state)+len(cuts)+len(noises) > 0
}

func worst(noises map[int]radio.Noise) (w radio.Noise) {
	for _, n := range noises {
		w = radio.Noise{Loss: max(w.Loss, n.Loss), Duplicate: max(w.Duplicate, n.Duplicate), Reorder: max(w.Reorder, n.Reorder)}
	}
	return w
}
