package area_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/area"
	"manetd/internal/broadcast"
	"manetd/internal/device"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// origin is just west of the date line, which the stories cross.
var origin = device.Point{Lat: 78, Lon: 179.99}

// zone is 100 m around the place that is so many metres east of the origin.
func zone(east float64) area.Circle { return area.Circle{Centre: origin.Shift(east, 0), Radius: 100} }

// story is a chain of nodes from a to h, and what their subscribers have been told.
type story struct {
	*simtest.Net
	t     *testing.T
	heard []string
}

// chain puts the nodes so many metres east of the origin. The others have no position.
func chain(t *testing.T, places map[string]float64, options ...simtest.Option) *story {
	s := &story{Net: simtest.New(t, "a-b b-c c-d d-e e-f f-g g-h", append(options, simtest.Voters())...), t: t}
	for _, name := range s.Names() {
		if east, placed := places[name]; placed {
			s.move(name, east)
		}
		s.subscribe(name, name)
	}
	s.Settle()
	s.Run(5 * time.Second)
	return s
}

func inLine() map[string]float64 {
	return map[string]float64{"a": 0, "b": 200, "c": 400, "d": 600, "e": 800, "f": 1000, "g": 1200, "h": 1400}
}

func (s *story) move(name string, east float64) {
	s.Do(name, func(n *node.Node) { n.Device.Position.Set(device.API, origin.Shift(east, 0), 0) })
}

func (s *story) subscribe(name, as string) {
	s.Do(name, func(n *node.Node) {
		n.Area.Subscribe("zones", func(e area.Event) {
			line := fmt.Sprintf("%s:%.10s", as, e.Data)
			if e.PositionUnknown {
				line += "?"
			}
			if e.Gap {
				line += "gap"
			}
			s.heard = append(s.heard, line)
		})
	})
}

func (s *story) publish(from string, to area.Circle, duration time.Duration, text string) {
	s.Do(from, func(n *node.Node) {
		if err := n.Area.Publish(to, duration, "zones", []byte(text)); err != nil {
			s.t.Fatal(err)
		}
	})
}

// expect lets time pass, and compares what subscribers were told meanwhile, in any order.
func (s *story) expect(wait time.Duration, want ...string) {
	s.t.Helper()
	s.Run(wait)
	if slices.Sort(s.heard); !slices.Equal(s.heard, want) {
		s.t.Fatalf("heard %q, not %q", s.heard, want)
	}
	s.heard = nil
}

func TestOnlyThoseInsideGetItFromASenderOutside(t *testing.T) {
	s := chain(t, inLine())
	s.publish("a", zone(1000), 0, "closed")
	s.expect(100*time.Millisecond, "f:closed")
	s.Run(10 * time.Second)
	s.move("e", 1000)
	s.subscribe("f", "late")
	s.expect(2 * time.Minute)
}

func TestAcrossAGapThatThePushCannotCross(t *testing.T) {
	places := map[string]float64{"a": 0, "b": 900, "c": 2000, "d": 3000, "e": 3000, "f": 2000, "g": 900, "h": 50}
	s := chain(t, places, simtest.Loss(0.1))
	s.publish("a", zone(0), 0, "closed")
	s.expect(15*time.Second, "a:closed", "h:closed")
}

func TestNodeWithoutAPositionIsNotSkipped(t *testing.T) {
	for _, size := range []int{10, broadcast.MaxPayload} {
		places := inLine()
		delete(places, "h")
		s := chain(t, places, simtest.Loss(0.1))
		s.publish("a", zone(200), 0, strings.Repeat("x", size))
		s.expect(15*time.Second, "b:xxxxxxxxxx", "h:xxxxxxxxxx?")
		s.expect(time.Minute)
	}
}

func TestMeshWithNoPositionsIsFlooded(t *testing.T) {
	s := chain(t, nil)
	s.publish("a", zone(0), 0, "x")
	s.expect(100*time.Millisecond, "a:x?", "b:x?", "c:x?", "d:x?", "e:x?", "f:x?", "g:x?", "h:x?")
}

func TestStandingMessageReachesNewcomersOnce(t *testing.T) {
	s := chain(t, inLine())
	s.publish("a", zone(200), 10*time.Minute, "closed")
	s.expect(time.Minute, "b:closed")
	s.Crash("a")

	s.move("h", 200)
	s.expect(5*time.Second, "h:closed")
	s.subscribe("h", "late")
	s.expect(0, "late:closed")

	s.move("h", 1400)
	s.subscribe("h", "away")
	s.expect(time.Second)
	s.move("h", 200)
	s.expect(time.Second, "away:closed")

	s.Do("d", func(n *node.Node) { n.Device.Position.Clear(device.API) })
	s.expect(5*time.Second, "d:closed?")

	s.Restart("g")
	s.move("g", 200)
	s.subscribe("g", "g")
	s.expect(10*time.Second, "g:closed")

	s.expect(9 * time.Minute)
	s.move("e", 200)
	s.subscribe("b", "after")
	s.expect(10 * time.Second)
}

func TestPartitionThatHealsInTimeLosesNothing(t *testing.T) {
	s := chain(t, inLine())
	s.Partition("g", "h")
	s.Run(10 * time.Second)
	s.publish("a", zone(1400), 0, "closed")
	s.expect(10 * time.Second)
	s.Heal()
	s.expect(15*time.Second, "h:closed")
}

func TestContentThatNobodyHoldsIsAGap(t *testing.T) {
	s := chain(t, inLine())
	s.publish("a", zone(1400), 0, strings.Repeat("x", 5000))
	s.Run(2 * time.Millisecond)
	s.Crash("a")
	s.expect(area.Retention+time.Second, "h:gap")
	asked := s.Sent().Messages["area.want"].Count
	if s.Run(time.Minute); s.Sent().Messages["area.want"].Count != asked {
		t.Error("the search goes on")
	}
}

func TestSenderIsHeldToItsShare(t *testing.T) {
	s := chain(t, inLine())
	for range 256 {
		s.publish("a", zone(1400), 0, "x")
		s.Run(10 * time.Millisecond)
	}
	s.Do("a", func(n *node.Node) {
		if err := n.Area.Publish(zone(0), 0, "zones", nil); !errors.Is(err, area.ErrBusy) {
			t.Errorf("one too many: %v", err)
		}
	})
	s.expect(area.Retention, slices.Repeat([]string{"h:x"}, 256)...)
	s.publish("a", zone(1400), 0, "x")
}

func TestBadCirclesAreRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"91,0,10": "latitude 91", "0,-180.5,10": "longitude -180.5", "NaN,0,10": "latitude NaN",
		"1,2,0": "radius is 0", "1,2,-5": "radius is -5", "1,2,Inf": "radius is +Inf", "1,2,NaN": "radius is NaN",
		"1,2": "LAT,LON,METRES", "48,85,2,29,300": "decimal points", "": "LAT,LON,METRES", "1,2,3km": "plain numbers",
	} {
		if _, err := area.ParseCircle(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if c, err := area.ParseCircle(" -90, 180 , 0.5"); err != nil || !c.Contains(device.Point{Lat: -90}) {
		t.Errorf("the south pole: %v, %v", c, err)
	}
}
