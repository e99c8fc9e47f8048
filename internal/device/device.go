// Package device holds what a node knows of its own battery and position. The
// host tells it; every reading expires, so a source that falls silent leaves
// no stale belief behind. It sends nothing.
package device

import (
	"fmt"
	"time"

	"manetd/internal/proto"
)

// Source is where a reading comes from. A later one overrides an earlier one
// for as long as its reading lasts.
type Source uint8

// The sources.
const (
	Config Source = iota
	Sysfs
	GPSD
	API
	sources
)

func (s Source) String() string { return [...]string{"config", "sysfs", "gpsd", "api"}[s] }

// Battery is the state of a node's power.
type Battery struct {
	Percent float64
	Mains   bool // it is on outside power, so its charge does not matter
}

// Check says why the reading cannot be true.
func (b Battery) Check() error {
	if !(b.Percent >= 0 && b.Percent <= 100) {
		return fmt.Errorf("percent is %v: use a number from 0 to 100", b.Percent)
	}
	return nil
}

// Service is one node's readings.
type Service struct {
	Battery  *Gauge[Battery]
	Position *Gauge[Point]
}

// New returns a service with no readings.
func New(env *proto.Env) *Service {
	return &Service{Battery: newGauge[Battery](env), Position: newGauge[Point](env)}
}

// Reading is a value and how it came to be known.
type Reading[T any] struct {
	Value   T
	Source  Source
	At      proto.Time
	Expires proto.Time
}

// Gauge is one quantity, which several sources may report.
type Gauge[T comparable] struct {
	env       *proto.Env
	readings  [sources]Reading[T]
	expiry    *proto.Timer
	observers []func()
	told      T // what the observers last heard of
	toldKnown bool
}

func newGauge[T comparable](env *proto.Env) *Gauge[T] {
	g := &Gauge[T]{env: env}
	g.expiry = env.NewTimer(g.review)
	return g
}

// Get returns the value, or false if no source has one.
func (g *Gauge[T]) Get() (T, bool) {
	r, ok := g.Reading()
	return r.Value, ok
}

// Reading is Get with the value's source and age.
func (g *Gauge[T]) Reading() (Reading[T], bool) {
	for i := len(g.readings) - 1; i >= 0; i-- {
		if r := g.readings[i]; g.env.Now() < r.Expires {
			return r, true
		}
	}
	return Reading[T]{}, false
}

// Set takes a source's value, which the caller has checked. A ttl of zero means for ever.
func (g *Gauge[T]) Set(source Source, value T, ttl time.Duration) {
	r := Reading[T]{Value: value, Source: source, At: g.env.Now(), Expires: proto.Never}
	if ttl > 0 {
		r.Expires = r.At.Add(ttl)
	}
	g.readings[source] = r
	g.review()
}

// Clear withdraws a source's value.
func (g *Gauge[T]) Clear(source Source) {
	g.readings[source] = Reading[T]{}
	g.review()
}

// OnChange has f called whenever Get begins to give another answer.
func (g *Gauge[T]) OnChange(f func()) { g.observers = append(g.observers, f) }

func (g *Gauge[T]) review() {
	r, known := g.Reading()
	if g.expiry.Stop(); known {
		g.expiry.At(r.Expires)
	}
	if r.Value == g.told && known == g.toldKnown {
		return
	}
	g.told, g.toldKnown = r.Value, known
	for _, f := range g.observers {
		f()
	}
}
