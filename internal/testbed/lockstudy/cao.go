package lockstudy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

const (
	caoNodes = 30
	caoSlots = 3
	caoLinks = caoNodes * (caoNodes - 1) / 2 / 5 // a fifth of all pairs
	// Unit stands for the time unit of Figures 30 and 31: one message's delay, and one hold.
	Unit = 10 * time.Millisecond
)

func caoAlgorithms() []string { return []string{"krl", "krlf-printed", "krlf"} }

// Figure30 has the setting of Cao's Figures 30 and 31: a random graph in which a link
// moves every so many units, or never for 0, and each node asks every so many.
func Figure30(changes, intervals []int) (trials []Trial) {
	for _, change := range changes {
		for _, interval := range intervals {
			for _, algorithm := range caoAlgorithms() {
				t := Trial{Setting: fmt.Sprintf("change %d, request %d", change, interval), Algorithm: algorithm}
				t.world = func(seed uint64) *scenario.Scenario {
					s := scenario.New()
					s.Seed, s.Lock = seed, caoLock(Unit, time.Duration(interval)*Unit)
					s.Movement.Graph, s.Radio.Loss, s.Radio.Delay = randomGraph(s), 0, Unit
					return s
				}
				if change > 0 {
					t.meddle = func(mesh *sim.Sim, run *workload.Run) { moveLinks(mesh, run, time.Duration(change)*Unit) }
				}
				trials = append(trials, t)
			}
		}
	}
	return trials
}

// Figure32 has the setting of Cao's Figures 32 to 34, by metres a second and by the
// seconds between each node's requests. The delay stands for 802.11 under DSR.
func Figure32(speeds, intervals []int) (trials []Trial) {
	for _, speed := range speeds {
		for _, interval := range intervals {
			for _, algorithm := range caoAlgorithms() {
				trials = append(trials, Trial{
					Setting: fmt.Sprintf("%d m/s, request %d s", speed, interval), Algorithm: algorithm,
					world: func(seed uint64) *scenario.Scenario {
						s := field(seed, caoNodes, float64(speed), 500, 500)
						s.Lock = caoLock(time.Second, time.Duration(interval)*time.Second)
						s.Radio.Loss, s.Radio.BitRate, s.Radio.Delay = 0, 2e6, 5*time.Millisecond
						return s
					},
				})
			}
		}
	}
	return trials
}

func caoLock(hold, interval time.Duration) *scenario.Lock {
	l := scenario.Section[scenario.Lock]()
	l.Slots, l.Hold, l.Rate = caoSlots, hold, caoNodes/interval.Seconds()
	return l
}

// randomGraph draws a tree, so that it is connected, and then the other links.
func randomGraph(s *scenario.Scenario) string {
	random := s.Stream("graph")
	var links []string
	for len(links) < caoLinks {
		a := len(links) + 1
		b := random.IntN(min(a, caoNodes))
		if a >= caoNodes {
			a = random.IntN(caoNodes)
		}
		if link := fmt.Sprintf("n%d-n%d", min(a, b), max(a, b)); a != b && !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	return strings.Join(links, " ")
}

// moveLinks replaces one link after another during the load, and never splits the graph.
func moveLinks(mesh *sim.Sim, run *workload.Run, mean time.Duration) {
	random := mesh.World.Stream("link changes")
	draw := func(linked bool) (a, b int) {
		for graph := mesh.Medium.Graph(mesh.Now()); a == b || slices.Contains(graph[a], b) != linked; {
			a, b = random.IntN(caoNodes), random.IntN(caoNodes)
		}
		return a, b
	}
	set := func(a, b int, state radio.LinkState) {
		mesh.Medium.SetLink(radio.Link{From: a, To: b, State: state})
		mesh.Medium.SetLink(radio.Link{From: b, To: a, State: state})
	}
	gap := func() time.Duration { return time.Duration(fmath.Exponential(random) * float64(mean)) }
	for at := mesh.World.LoadStart; at < mesh.World.LoadEnd; at += gap() {
		mesh.After(at, func() {
			run.Disturb("move a link")
			a, b := draw(true)
			if set(a, b, radio.Down); len(mesh.Truth().Parts()) == 1 {
				a, b = draw(false)
			}
			set(a, b, radio.Up)
		})
	}
}
