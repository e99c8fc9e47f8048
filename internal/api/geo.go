package api

import (
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/area"
	"manetd/internal/geo"
	"manetd/internal/node"
)

// location is what the parameters of a publication say about places.
type location struct {
	via      *geo.Approach
	within   *area.Circle
	duration time.Duration
}

func readLocation(p *params) location {
	l := location{
		via: parsed(p, "via", geo.ParseApproach), within: parsed(p, "within", area.ParseCircle),
		duration: p.duration("for", 0, area.MaxDuration),
	}
	ways := 0
	for _, chosen := range []bool{p.flag("ordered"), p.values.Has("to"), l.via != nil, l.within != nil} {
		if chosen {
			ways++
		}
	}
	if ways > 1 {
		p.fail("ordered, to, via and within exclude each other: give one of them")
	}
	if l.duration > 0 && l.within == nil {
		p.fail("for applies to an area: give within=LAT,LON,METRES too")
	}
	return l
}

// parsed reads a parameter with a parser of its own. It is nil if absent.
func parsed[T any](p *params, key string, parse func(string) (T, error)) *T {
	if !p.values.Has(key) {
		return nil
	}
	value, err := parse(p.text(key))
	if err != nil {
		p.fail("%s: %v", key, err)
	}
	return &value
}

func (l location) publishWithin(n *node.Node, topic string, data []byte) error {
	err := n.Area.Publish(*l.within, l.duration, topic, data)
	if errors.Is(err, area.ErrBusy) {
		return refuse(http.StatusTooManyRequests, "%v", err)
	}
	return err
}

func subscribeArea(n *node.Node, topic string, push func(client.Message)) (cancel func()) {
	return n.Area.Subscribe(topic, func(e area.Event) {
		if e.Gap {
			push(client.Message{From: e.From, Event: client.EventGap, Reason: client.GapLost})
			return
		}
		push(client.Message{From: e.From, Data: e.Data, AreaDelivery: client.AreaDelivery{
			Within: &client.Area{Position: client.Position(e.Circle.Centre), Metres: e.Circle.Radius},
			AgeMS:  e.Age.Milliseconds(), RemainingMS: e.Left.Milliseconds(), PositionUnknown: e.PositionUnknown,
		}})
	})
}
