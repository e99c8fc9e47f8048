package schedule

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

func build(t *testing.T, s *scenario.Scenario, settings ...string) *scenario.World {
	t.Helper()
	if err := s.Set(settings...); err != nil {
		t.Fatal(err)
	}
	w, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func expect(t *testing.T, m Model, w *scenario.World, want string) {
	t.Helper()
	var out strings.Builder
	if err := m.Write(&out, w); err != nil {
		t.Fatal(err)
	}
	if _, got, _ := strings.Cut(out.String(), "\n"); got != strings.TrimLeft(want, "\n") {
		t.Errorf("got\n%swant%s", got, want)
	}
}

func TestOnlyNodesThatTheSenderCannotHearAreHidden(t *testing.T) {
	w := build(t, scenario.FromGraph("a-b b-c a-c d>c"), "radio.delay=2ms")
	expect(t, DefaultModel(), w, `
0 a b up 5.000 0.000 50.000 2000 6000000 0
0 a c up 5.000 1.010 50.000 2000 6000000 1
0 b a up 5.000 0.000 50.000 2000 6000000 0
0 b c up 5.000 1.010 50.000 2000 6000000 1
0 c a up 5.000 0.000 50.000 2000 6000000 0
0 c b up 5.000 0.000 50.000 2000 6000000 0
0 d c up 5.000 2.041 50.000 2000 6000000 2
`)
}

func TestMovementAndFaultsChangeLinks(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	// The second node walks up from 400 m at 100 m/s, and is in range after 1.5 s.
	if err := os.WriteFile(trace, []byte("0 0 0\n0 400 0 3 100 0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := scenario.FromTrace(trace)
	s.Fault = []scenario.Fault{{Kind: "partition", At: 4 * time.Second}}
	w := build(t, s, "duration=5s", "radio.loss=0")
	a, b := w.Nodes[0].Name, w.Nodes[1].Name
	expect(t, Model{Step: time.Second, Burst: 1}, w, strings.NewReplacer("A", a, "B", b).Replace(`
2000 A B up 0.000 0.000 100.000 0 6000000 0
2000 B A up 0.000 0.000 100.000 0 6000000 0
4000 A B down
4000 B A down
5000 - - end
`))
}

func TestChainLosesTheCollidedShare(t *testing.T) {
	for _, m := range []Model{DefaultModel(), {Busy: 0.3, Burst: 1}, {Busy: 1, Burst: 1000}} {
		for hidden := range 100 {
			enter, leave := m.Chain(hidden)
			if !(enter >= 0 && enter <= 1 && leave >= 0 && leave <= 1 && math.Abs(enter/(enter+leave)-m.Collided(hidden)) < 1e-9) {
				t.Fatalf("%+v with %d hidden: enter %v, leave %v, for a share of %v", m, hidden, enter, leave, m.Collided(hidden))
			}
		}
	}
}

// The leaves of a star are hidden from each other. When they send at random,
// the estimate is what the radio model's true collisions come to.
func TestEstimateMatchesTrueCollisionsOfRandomTraffic(t *testing.T) {
	const size, frames = 675, 40_000 // a frame takes 1 ms
	m := DefaultModel()
	w := build(t, scenario.FromGraph("hub-a hub-b hub-c hub-d hub-e"), "radio.loss=0", "radio.collisions=true")
	medium, random := w.NewMedium(radio.Host{Deliver: func(time.Duration, int, radio.Frame) {}}), w.Stream("test")
	leaves, now := w.Select(scenario.Names{"a", "b", "c", "d", "e"}), time.Duration(0)
	for range frames {
		now += time.Duration(fmath.Exponential(random) * float64(time.Millisecond) / (m.Busy * float64(len(leaves))))
		medium.Advance(now)
		medium.Send(now, radio.Frame{From: leaves[random.IntN(len(leaves))], To: radio.Everyone, Size: size})
	}
	got, want := float64(medium.Counters().Collided)/frames, m.Collided(len(leaves)-1)
	if math.Abs(got-want) > 0.1*want {
		t.Errorf("%.4f of the frames collided, and the estimate is %.4f", got, want)
	}
	t.Logf("collided %.4f, estimated %.4f", got, want)
}
