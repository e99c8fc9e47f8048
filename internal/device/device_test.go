package device

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"manetd/internal/proto"
)

func TestReadingsOverrideAndExpire(t *testing.T) {
	env := proto.NewEnv(1, 1, "a", nil, nil)
	battery, changes := New(env).Battery, 0
	battery.OnChange(func() { changes++ })
	expect := func(after time.Duration, percent float64, known bool, changed int) {
		t.Helper()
		env.Advance(env.Now().Add(after))
		if b, ok := battery.Get(); b.Percent != percent || ok != known || changes != changed {
			t.Fatalf("%v, known %v, after %d changes", b, ok, changes)
		}
	}
	expect(0, 0, false, 0)
	battery.Set(API, Battery{Percent: 20}, time.Second)
	battery.Set(Sysfs, Battery{Percent: 80}, time.Minute)
	expect(0, 20, true, 1)
	expect(time.Second, 80, true, 2)
	expect(time.Minute, 0, false, 3)
	battery.Set(Config, Battery{}, 0)
	expect(1000*time.Hour, 0, true, 4)
	battery.Clear(Config)
	expect(0, 0, false, 5)
}

func TestDistances(t *testing.T) {
	const degree = 111195.08 // of a great circle, in metres
	for _, c := range []struct {
		p, q   Point
		metres float64
	}{
		{Point{10, 20}, Point{10, 20}, 0},
		{Point{0, 179.9995}, Point{0, -179.9995}, degree / 1000},
		{Point{0, 180}, Point{0, -180}, 0},
		{Point{89.999, 0}, Point{89.999, 180}, degree / 500},
		{Point{-90, 0}, Point{-89, 123}, degree},
		{Point{60, 0}, Point{60, 0.001}, degree / 2000},
		{Point{30, 10}, Point{-30, -170}, 180 * degree},
	} {
		if got := c.p.Distance(c.q); math.Abs(got-c.metres) > 0.1 {
			t.Errorf("from %v to %v is %v m, not %v", c.p, c.q, got, c.metres)
		}
	}
}

func TestShiftAndTowardUndoEachOtherEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, p := range []Point{{0, 0}, {47, 8}, {-33, 180}, {89.9999, -179.9}, {90, 0}, {-90, 45}} {
		for range 100 {
			east, north := 5000*random.NormFloat64(), 5000*random.NormFloat64()
			var w proto.Writer
			p.Shift(east, north).Append(&w)
			r := proto.NewReader(w)
			if x, y := p.Toward(ReadPoint(r)); r.Err() != nil || math.Hypot(x-east, y-north) > 0.02 {
				t.Fatalf("from %v, (%v, %v) came back as (%v, %v): %v", p, east, north, x, y, r.Err())
			}
		}
	}
}
