package workload

import (
	"slices"
	"time"

	"manetd/internal/device"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/scenario"
)

// DeviceDriver is the part of a Driver that stands in for GPS and battery.
type DeviceDriver interface {
	SetPosition(node int, p device.Point, ttl time.Duration, done func(error))
	// SetBattery answers with the name of the node's role in the backbone.
	SetBattery(node int, b device.Battery, ttl time.Duration, done func(role string, err error))
}

const (
	drainPeriod = time.Second
	restatement = 3 * time.Second // of an unchanged position, for a node that has restarted
	readingTTL  = check.PositionTime
)

func startDevices(r *Run) func() bool {
	SupplyPositions(r.driver, r.world, r.Every)
	r.History.Power = DrainBatteries(r.driver, r.world, r.Every, func(node int) {
		r.Disturb("the battery of " + r.world.Nodes[node].Name + " is empty")
		r.driver.Apply(scenario.Event{Kind: scenario.Crash, Node: node})
	})
	return nil
}

// Pace calls run now and then once a period, as Run.Every does.
type Pace func(period time.Duration, run func())

// Forever is the Pace for those who drive a mesh without a Run.
func Forever(d Driver) Pace {
	return func(period time.Duration, run func()) {
		run()
		d.After(period, func() { Forever(d)(period, run) })
	}
}

// SupplyPositions keeps telling the nodes where they are, unless they form a fixed graph.
func SupplyPositions(d Driver, w *scenario.World, every Pace) {
	if w.Plan.Fixed() {
		return
	}
	field := mobility.NewField(w.Plan)
	for node, spec := range w.Nodes {
		if slices.Contains(w.Position.Unknown, spec.Name) {
			continue
		}
		var told mobility.Point
		var again time.Duration
		waiting := false // so that calls do not pile up at a frozen node
		var tell func()
		tell = func() {
			now := d.Now()
			p := field.Position(node, now)
			if waiting || p == told && now < again {
				return
			}
			waiting = true
			d.SetPosition(node, w.Position.Place(p.X, p.Y), readingTTL, func(err error) {
				if waiting = false; err == nil {
					told, again = p, now+restatement
				} else if now < restatement { // a real daemon is still starting
					d.After(pollPeriod, tell)
				}
			})
		}
		every(w.Position.Period, tell)
	}
}

// DrainBatteries keeps telling the nodes their charge, which falls by their role
// once the load has begun. It calls empty for a node that runs with none left.
// It returns the record that it keeps, or nil if the world has no batteries.
func DrainBatteries(d Driver, w *scenario.World, every Pace, empty func(node int)) *history.Power {
	if w.Battery == nil {
		return nil
	}
	power := &history.Power{}
	for node, spec := range w.Nodes {
		power.Percent, power.Mains = append(power.Percent, spec.Battery), append(power.Mains, spec.Mains)
		waiting := false
		every(drainPeriod, func() {
			if waiting {
				return
			}
			waiting = true
			left := &power.Percent[node]
			d.SetBattery(node, device.Battery{Percent: *left, Mains: spec.Mains}, readingTTL, func(role string, err error) {
				if waiting = false; err != nil || spec.Mains || d.Now() < w.LoadStart {
					return
				}
				was := *left
				if *left = max(was-float64(w.Battery.DrainOf(role)*drainPeriod.Seconds()), 0); *left > 0 {
					return
				}
				if was > 0 {
					power.Empty = append(power.Empty, d.Now())
				}
				empty(node)
			})
		})
	}
	return power
}
