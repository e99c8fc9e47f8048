package workload

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/area"
	"manetd/internal/geo"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/scenario"
)

// GeoDriver is the part of a Driver that sends by location.
type GeoDriver interface {
	PublishVia(node int, via geo.Approach, topic string, data []byte, done func(error))
	// Fallbacks answers with the node's count since its start, for all reasons together.
	Fallbacks(node int, done func(int, error))
	PublishWithin(node int, to area.Circle, duration time.Duration, topic string, data []byte, done func(error))
	SubscribeArea(node int, topic string, on func(e TopicEvent, positionUnknown bool))
}

// send publishes in the way that the scenario asks for.
func (w *broadcasts) send(node int, data []byte, done func(error)) {
	if via, err := geo.ParseApproach(w.cfg.Via); err == nil {
		w.driver.PublishVia(node, via, w.cfg.Topic, data, done)
	} else {
		w.driver.Publish(node, w.cfg.Topic, data, done)
	}
}

// startFallbacks reads the nodes' counts once the backbone has had time to step in.
func startFallbacks(r *Run) func() bool {
	if r.world.Broadcast == nil || r.world.Broadcast.Via == "" {
		return nil
	}
	total, waiting := new(0), len(r.world.Nodes)
	r.History.Fallbacks = total
	r.at(min(r.world.LoadEnd+geo.Life+2*time.Second, r.world.End-time.Second), func() {
		for node := range r.world.Nodes {
			r.driver.Fallbacks(node, func(count int, _ error) { *total, waiting = *total+count, waiting-1 })
		}
	})
	return func() bool { return waiting == 0 }
}

const (
	// trackStep is how finely a node's way is compared with a circle.
	trackStep = 100 * time.Millisecond
	// edge is what the flat field and the round earth may differ by, as a share of a radius.
	edge = 0.01
)

// areas has nodes publish to circles, on a topic that all of them subscribe to.
type areas struct {
	*Run
	cfg     *scenario.Area
	record  *history.Area
	random  *rand.Rand
	field   *mobility.Field
	centres []mobility.Point // by message
	lag     time.Duration    // the most that a node's position is out of date
}

func startAreas(r *Run) func() bool {
	cfg := r.world.Area
	if cfg == nil {
		return nil
	}
	w := &areas{
		Run: r, cfg: cfg, record: &history.Area{}, random: r.world.Stream("area centres"),
		field: mobility.NewField(r.world.Plan), lag: r.world.Position.Period + time.Second,
	}
	r.History.Area = w.record
	for node, spec := range r.world.Nodes {
		if slices.Contains(r.world.Position.Unknown, spec.Name) {
			w.record.Blind = append(w.record.Blind, node)
		}
		w.subscribe(node)
	}
	r.poisson("area", cfg.Rate, cfg.Nodes, w.publish)
	return func() bool { return r.driver.Now() > r.world.LoadEnd+check.DeliveryTime }
}

func (w *areas) publish(node int) {
	now, index := w.driver.Now(), len(w.record.Messages)
	centre := w.field.Position(w.random.IntN(len(w.world.Nodes)), now)
	m := &history.AreaMessage{Message: history.Message{Node: node, Made: now, Admitted: history.Never, Reach: w.driver.Truth().PartOf(node)}}
	for other := range w.world.Nodes {
		blind := slices.Contains(w.record.Blind, other)
		if slices.Contains(m.Reach, other) && (blind || w.field.Position(other, now).Distance(centre) <= w.cfg.Radius) {
			m.Inside = append(m.Inside, other)
		}
		if m.Due = append(m.Due, now); !blind {
			m.Due[other] = w.firstStay(other, centre, now)
		}
	}
	w.record.Messages, w.centres = append(w.record.Messages, m), append(w.centres, centre)
	to := area.Circle{Centre: w.world.Position.Place(centre.X, centre.Y), Radius: w.cfg.Radius}
	w.driver.PublishWithin(node, to, w.cfg.For, w.cfg.Topic, payload(index, w.cfg.Size), func(err error) {
		if err == nil && !w.over {
			m.Admitted = w.driver.Now()
		}
	})
}

// firstStay returns when a node has begun to stay in a circle for long enough, while the message applies.
func (w *areas) firstStay(node int, centre mobility.Point, made time.Duration) time.Duration {
	last := min(made+max(w.cfg.For, check.DeliveryTime), w.world.End)
	since := made - w.lag
	for at := since; at <= last; at += trackStep {
		if w.field.Position(node, at).Distance(centre) > float64(w.cfg.Radius*(1-edge)) {
			since = at + trackStep
		} else if at-since >= w.lag+check.DeliveryTime {
			return since + w.lag
		}
	}
	return history.Never
}

func (w *areas) wasOutside(node int, centre mobility.Point, now time.Duration) bool {
	for at := now - w.lag; at <= now; at += trackStep {
		if w.field.Position(node, at).Distance(centre) <= float64(w.cfg.Radius*(1+edge)) {
			return false
		}
	}
	return true
}

func (w *areas) subscribe(node int) {
	stream := -1
	w.driver.SubscribeArea(node, w.cfg.Topic, func(e TopicEvent, unknown bool) {
		switch now := w.driver.Now(); {
		case w.over:
		case e.Live:
			stream = len(w.record.Streams)
			w.record.Streams = append(w.record.Streams, &history.Subscription{Node: node, From: now, Until: history.Never})
		case e.Err != nil:
			if stream >= 0 {
				w.record.Streams[stream].Until = now
			}
			w.after(retryPause, func() { w.subscribe(node) })
		default:
			d := history.AreaDelivery{Delivery: history.Delivery{At: now, From: e.From, Message: history.Garbled}, Stream: stream, Unknown: unknown}
			if index, _ := binary.Uvarint(e.Data); e.Gap {
				d.Message = history.Gap
			} else if index < uint64(len(w.centres)) && bytes.Equal(e.Data, payload(int(index), w.cfg.Size)) {
				d.Message, d.Outside = int(index), w.wasOutside(node, w.centres[index], now)
			}
			w.record.Deliveries = append(w.record.Deliveries, d)
		}
	})
}
