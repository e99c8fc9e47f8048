package radio

import "time"

type eventKind uint8

const (
	stationDue eventKind = iota // a back-off or a transmission ends
	arrival                     // a delayed frame reaches a node
	wireSend                    // a frame goes onto a node's wires
	foreignDue                  // some node sends a foreign frame
)

type event struct {
	at    time.Duration
	order uint64 // events of one instant run in the order they were made
	frame *Frame
	node  int32
	life  uint16 // the station's at the time: an event does not outlive a crash
	kind  eventKind
}

func (e *event) before(f *event) bool { return e.at < f.at || e.at == f.at && e.order < f.order }

// agenda is a binary heap. container/heap would allocate for every event.
type agenda struct {
	events []event
	made   uint64
}

func (a *agenda) push(e event) {
	a.made++
	e.order = a.made
	a.events = append(a.events, e)
	i := len(a.events) - 1
	for parent := (i - 1) / 2; i > 0 && e.before(&a.events[parent]); i, parent = parent, (parent-1)/2 {
		a.events[i] = a.events[parent]
	}
	a.events[i] = e
}

func (a *agenda) pop() event {
	last := len(a.events) - 1
	first, e := a.events[0], a.events[last]
	i := 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && a.events[child+1].before(&a.events[child]) {
			child++
		}
		if e.before(&a.events[child]) {
			break
		}
		a.events[i] = a.events[child]
	}
	a.events[i] = e
	a.events[last], a.events = event{}, a.events[:last]
	return first
}
