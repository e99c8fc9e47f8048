package mobility

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func TestIndexAgreesWithDistances(t *testing.T) {
	for _, area := range []Area{{1000, 1000}, {20000, 0}, {0, 0}, {1e7, 1e7}} {
		points := area.Scatter(seeded(), 200)
		for i, near := range InRange(points, 250) {
			for j, p := range points {
				if want := i != j && p.Distance(points[i]) <= 250; slices.Contains(near, j) != want {
					t.Fatalf("in %v, points %d and %d: linked should be %t", area, i, j, want)
				}
			}
		}
	}
}

func TestLargeFieldsStartConnected(t *testing.T) {
	points, err := Area{5200, 5200}.ScatterConnected(seeded(), 1000, 250)
	if err != nil || len(InRange(points, 250).Components()[0]) != 1000 {
		t.Errorf("not connected: %v", err)
	}
	if _, err := (Area{1e6, 1e6}).ScatterConnected(seeded(), 20, 250); err == nil {
		t.Error("a hopeless field gave no error")
	}
}

func TestRoamingKeepsItsSpeedAndArea(t *testing.T) {
	model := Roaming{Area: Area{500, 200}, MinSpeed: 10, MaxSpeed: 10}
	plan := &Plan{Tracks: model.Tracks(seeded(), []Point{{1, 1}}), Start: 5 * time.Second}
	field, travelled, last := NewField(plan), 0.0, Point{1, 1}
	for at := time.Duration(0); at <= 1005*time.Second; at += 100 * time.Millisecond {
		p := field.Position(0, at)
		if p.X < 0 || p.X > 500 || p.Y < 0 || p.Y > 200 || at <= plan.Start && p != last {
			t.Fatalf("at %v it is at %v", at, p)
		}
		travelled, last = travelled+p.Distance(last), p
	}
	if math.Abs(travelled-10000) > 50 {
		t.Errorf("travelled %.0f m in 1000 s", travelled)
	}
	if field.Position(0, time.Minute) != NewField(plan).Position(0, time.Minute) {
		t.Error("going back in time gave another way")
	}
}

func TestRoamingPauses(t *testing.T) {
	next := Roaming{Area{100, 100}, 1, 5, time.Minute}.Tracks(seeded(), []Point{{}})[0]()
	next()
	arrive, _ := next()
	if leave, _ := next(); leave != (Waypoint{arrive.At + time.Minute, arrive.Point}) {
		t.Errorf("arrives %v and leaves %v", arrive, leave)
	}
}

func TestGroupsStayTogether(t *testing.T) {
	field := NewField(&Plan{Tracks: Roaming{Area{5000, 5000}, 5, 20, 0}.Groups(seeded(), 6, 2, 50)})
	apart := 0.0
	for at := time.Duration(0); at < 1000*time.Second; at += time.Second {
		p, moved := field.Positions(at)
		if !moved || p[0].Distance(p[2]) > 100 || p[3].Distance(p[5]) > 100 {
			t.Fatalf("at %v: %v", at, p)
		}
		apart = max(apart, p[0].Distance(p[3]))
	}
	if apart < 1000 {
		t.Errorf("the groups were never over %.0f m apart", apart)
	}
}
