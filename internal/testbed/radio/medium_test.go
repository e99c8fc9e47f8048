package radio

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/mobility"
)

const (
	a, b, c = 0, 1, 2
	size    = 750
	airtime = 1100 * time.Microsecond // of size bytes
)

type delivery struct {
	at  time.Duration
	to  int
	tag uint64
}

type rig struct {
	*Medium
	got []delivery
}

// newRig returns a medium on a graph, lossless unless change says otherwise.
func newRig(t *testing.T, graph string, change func(*Config)) *rig {
	t.Helper()
	plan, err := mobility.ParseGraph(graph)
	if err != nil {
		t.Fatal(err)
	}
	return rigOn(plan, change)
}

func rigOn(plan *mobility.Plan, change func(*Config)) *rig {
	cfg, r := DefaultConfig(), &rig{}
	if cfg.Loss = 0; change != nil {
		change(&cfg)
	}
	r.Medium = New(cfg, plan, rand.New(rand.NewPCG(1, 1)), Host{
		Deliver: func(at time.Duration, to int, f Frame) { r.got = append(r.got, delivery{at, to, f.Tag}) },
	})
	return r
}

// stream sends n frames from a, 10 ms apart, and returns the share that arrived.
func (r *rig) stream(n, to int) float64 {
	for i := range n {
		now := time.Duration(i) * 10 * time.Millisecond
		r.Advance(now)
		r.Send(now, Frame{From: a, To: to, Size: 100, Tag: uint64(i)})
	}
	r.Advance(time.Duration(n)*10*time.Millisecond + time.Second)
	return float64(len(r.got)) / float64(n)
}

func (r *rig) inOrder() bool {
	return slices.IsSortedFunc(r.got, func(x, y delivery) int { return int(x.tag) - int(y.tag) })
}

func TestShareThatArrives(t *testing.T) {
	bursts := func(c *Config) { c.BurstShare, c.BurstMulticast, c.BurstLength = 0.4, true, 50*time.Millisecond }
	for name, test := range map[string]struct {
		change func(*Config)
		to     int
		want   float64
	}{
		"loss":                    {func(c *Config) { c.Loss = 0.3 }, Everyone, 0.7},
		"retries mend loss":       {func(c *Config) { c.Loss = 0.3 }, b, 1},
		"one retry":               {func(c *Config) { c.Loss, c.Retries = 0.5, 1 }, b, 0.75},
		"multicast loss":          {func(c *Config) { c.MulticastLoss = 0.4 }, Everyone, 0.6},
		"which spares unicast":    {func(c *Config) { c.MulticastLoss = 1 }, b, 1},
		"bursts":                  {bursts, Everyone, 0.6},
		"which may spare unicast": {bursts, b, 1},
		"duplicates":              {func(c *Config) { c.Duplicate = 0.2 }, b, 1.2},
		"nobody there":            {nil, 99, 0},
	} {
		if got := newRig(t, "a-b", test.change).stream(20000, test.to); math.Abs(got-test.want) > 0.02 {
			t.Errorf("%s: %.3f arrived, want %v", name, got, test.want)
		}
	}
}

func TestBurstsLastAsLongAsAsked(t *testing.T) {
	r := newRig(t, "a-b", func(c *Config) { c.BurstShare = 0.3 })
	r.stream(50000, Everyone)
	bursts := 0
	for i, d := range r.got[1:] {
		if d.tag > r.got[i].tag+1 {
			bursts++
		}
	}
	if mean := time.Duration(r.Counters().Lost) * 10 * time.Millisecond / time.Duration(bursts); mean < 180*time.Millisecond || mean > 235*time.Millisecond {
		t.Errorf("bursts last %v", mean)
	}
}

func TestOneWayLinkDeliversOnceAndIsNeverAcknowledged(t *testing.T) {
	r := newRig(t, "a>b", nil)
	r.Send(0, Frame{From: b, To: Everyone, Size: size})
	r.stream(1, b)
	if n := r.NodeCounters(a); len(r.got) != 1 || r.got[0].to != b || n.Frames != 8 || n.RetryDrops != 1 {
		t.Errorf("got %v with %+v", r.got, n)
	}
	if got := fmt.Sprint(r.Graph(0), r.HeardBy(0)); got != "[[] []] [[1] []]" {
		t.Errorf("graphs are %s", got)
	}
}

func TestCarrierSenseAndQueueLimit(t *testing.T) {
	r := newRig(t, "a-b", func(c *Config) { c.Queue, c.Collisions = 20, true })
	for i := range 50 {
		r.Send(0, Frame{From: i % 2, To: Everyone, Size: size})
	}
	r.Advance(time.Second)
	if n := r.Counters(); len(r.got) != 40 || n.QueueDrops != 10 || n.Airtime != 40*airtime || n.Bytes != 40*size || r.Next() != Never {
		t.Fatalf("%d arrived, with %+v", len(r.got), n)
	}
	for i, d := range r.got[1:] {
		if gap := d.at - r.got[i].at; gap < airtime || gap > airtime+firstWindow*slot {
			t.Errorf("frames ended %v apart", gap)
		}
	}
}

func TestHiddenTerminals(t *testing.T) {
	for collisions, want := range map[bool]int{false: 2, true: 0} {
		r := newRig(t, "a-b-c", func(c *Config) { c.Collisions = collisions })
		r.Send(0, Frame{From: a, To: Everyone, Size: size})
		r.Send(0, Frame{From: c, To: Everyone, Size: size})
		if r.Advance(time.Second); len(r.got) != want || r.Counters().Collided != int64(2-want) {
			t.Errorf("collisions %t: %v", collisions, r.got)
		}
	}
}

func TestOnlyReorderingReorders(t *testing.T) {
	slow := newRig(t, "a-b", func(c *Config) { c.Delay, c.Jitter = 5*time.Millisecond, 80*time.Millisecond })
	if slow.stream(200, b) != 1 || !slow.inOrder() || slow.got[0].at < 5*time.Millisecond {
		t.Errorf("with jitter: %v", slow.got)
	}
	dozing := newRig(t, "a-b", func(c *Config) { c.PowerSave = 100 * time.Millisecond })
	dozing.stream(200, b)
	for _, d := range dozing.got {
		if (d.at-dozing.got[0].at)%(100*time.Millisecond) != 0 || !dozing.inOrder() {
			t.Fatalf("with power saving: %v", dozing.got)
		}
	}
	mixed := newRig(t, "a-b", nil)
	if mixed.SetNoise(Noise{Reorder: 0.3}); mixed.stream(200, b) != 1 || mixed.inOrder() {
		t.Errorf("with reordering: %v", mixed.got)
	}
}

func TestForeignFramesDelayButAreNotSeen(t *testing.T) {
	r := newRig(t, "a-b", func(c *Config) { c.Background = 300 })
	share := r.stream(100, Everyone)
	late := slices.ContainsFunc(r.got, func(d delivery) bool { return d.at%(10*time.Millisecond) > 600*time.Microsecond })
	if share != 1 || !late || r.Counters().Frames != 100 {
		t.Errorf("share %v, late %t, %+v", share, late, r.Counters())
	}
}

func TestGraphFollowsChanges(t *testing.T) {
	r := newRig(t, "a-b-c d", nil)
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "[[0 1 2] [3]]"},
		{func() { r.AddWire(Wire{Nodes: []int{c, 3}}) }, "[[0 1 2 3]]"},
		{func() { r.Partition(1, Cut{Group: []int{0, 0, 0, 1}}) }, "[[0 1 2] [3]]"},
		{func() { r.Partition(2, Cut{Group: []int{0, 1, 1, 1}, OneWay: true}) }, "[[1 2] [0] [3]]"},
		{func() { r.Heal(1) }, "[[1 2 3] [0]]"},
		{func() { r.Heal(2); r.SetOn(b, false) }, "[[2 3] [0] [1]]"},
		{func() { r.SetLink(Link{From: a, To: c, State: Up}); r.SetLink(Link{From: c, To: a, State: Up}) }, "[[0 2 3] [1]]"},
		{func() { r.SetLink(Link{From: a, To: c, State: Up, Loss: new(1.0)}) }, "[[2 3] [0] [1]]"},
		{func() { r.SetOn(b, true); r.SetLink(Link{From: b, To: c, State: Down}) }, "[[0 1] [2 3]]"},
	} {
		step.change()
		if got := fmt.Sprint(r.Graph(0).Components()); got != step.want {
			t.Fatalf("got %s, want %s", got, step.want)
		}
	}
}

func TestOneWayCutLetsTheLaterGroupBeHeard(t *testing.T) {
	r := newRig(t, "a-b", nil)
	r.Partition(1, Cut{Group: []int{0, 1}, OneWay: true})
	r.Send(0, Frame{From: b, To: Everyone, Size: size})
	if r.stream(1, Everyone); len(r.got) != 1 || r.got[0].to != a {
		t.Errorf("got %v", r.got)
	}
}

func TestWiresTakeNoAir(t *testing.T) {
	r := newRig(t, "a-b c d", nil)
	r.AddWire(Wire{Nodes: []int{a, c, 3}, Delay: time.Millisecond})
	r.Send(0, Frame{From: a, To: Everyone, Wired: true, Size: size})
	r.Send(0, Frame{From: c, To: a, Wired: true, Size: size})
	r.Advance(time.Second)
	if n := r.Counters(); fmt.Sprint(r.got) != "[{1000000 2 0} {1000000 3 0} {1000000 0 0}]" || n.Frames != 0 || n.WiredBytes != 2*size {
		t.Errorf("got %v with %+v", r.got, n)
	}
}

func TestCrashLosesFramesInFlight(t *testing.T) {
	for _, node := range []int{a, b} {
		r := newRig(t, "a-b", func(c *Config) { c.Delay = time.Second })
		r.Send(0, Frame{From: a, To: b, Size: size})
		r.Advance(map[int]time.Duration{a: airtime / 2, b: 2 * airtime}[node])
		r.SetOn(node, false)
		r.SetOn(node, true)
		r.Send(2*airtime, Frame{From: a, To: b, Size: size, Tag: 1})
		if r.Advance(time.Minute); len(r.got) != 1 || r.got[0].tag != 1 {
			t.Errorf("node %d crashed: got %v", node, r.got)
		}
	}
}

func TestNodeWalksOutOfRange(t *testing.T) {
	walk := mobility.Through(mobility.Waypoint{}, mobility.Waypoint{At: 10 * time.Second, Point: mobility.Point{X: 500}})
	r := rigOn(&mobility.Plan{Names: []string{"a", "b"}, Tracks: []mobility.Track{mobility.Through(mobility.Waypoint{}), walk}}, nil)
	if share := r.stream(1000, Everyone); share != 0.505 || len(r.Graph(time.Minute)[a]) != 0 {
		t.Errorf("%v arrived", share)
	}
}

func TestShareOfOneWayPairs(t *testing.T) {
	r := rigOn(&mobility.Plan{Names: make([]string, 100), Tracks: mobility.Still(make([]mobility.Point, 100))}, func(c *Config) { c.OneWay = 0.3 })
	const pairs = 100 * 99 / 2
	twoWay, heard := len(slices.Concat(r.Graph(0)...))/2, len(slices.Concat(r.HeardBy(0)...))
	if math.Abs(float64(twoWay)/pairs-0.7) > 0.03 || heard != pairs+twoWay {
		t.Errorf("%d two-way pairs and %d directions", twoWay, heard)
	}
}

// One operation is a simulated second of 1,000 moving nodes that each send two frames.
func BenchmarkThousandMovingNodes(b *testing.B) {
	const nodes = 1000
	random := rand.New(rand.NewPCG(1, 1))
	model := mobility.Roaming{Area: mobility.Area{Width: 5600, Height: 5600}, MinSpeed: 10, MaxSpeed: 10}
	plan := &mobility.Plan{Names: make([]string, nodes), Tracks: model.Tracks(random, model.Scatter(random, nodes))}
	cfg := DefaultConfig()
	cfg.Collisions = true
	m := New(cfg, plan, random, Host{Deliver: func(time.Duration, int, Frame) {}})
	var now time.Duration
	b.ReportAllocs()
	for b.Loop() {
		for range 2 * nodes {
			now += time.Second / (2 * nodes)
			m.Advance(now)
			m.Send(now, Frame{From: random.IntN(nodes), To: Everyone, Size: 150})
		}
	}
	b.ReportMetric(float64(m.Counters().Delivered)/float64(m.Counters().Frames), "receivers/frame")
}
