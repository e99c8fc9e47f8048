package lr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"manetd/internal/proto"
)

type graph map[proto.NodeID][]proto.NodeID

func (g graph) link(a, b proto.NodeID) {
	if !slices.Contains(g[a], b) {
		g[a], g[b] = append(g[a], b), append(g[b], a)
	}
}

// round returns the nth round of a token that starts at a node. A round ends
// when every node has been visited.
func (g graph) round(at proto.NodeID, nth int) (round []proto.NodeID) {
	v := Visits{at}
	seen := map[proto.NodeID]bool{}
	for {
		at = v.Next(g[at])
		v.Visit(at)
		if round, seen[at] = append(round, at), true; len(seen) < len(g) {
			continue
		}
		if nth--; nth == 0 {
			return round
		}
		round, seen = nil, map[proto.NodeID]bool{}
	}
}

// figure3 is the round that Chen gives for the graph of Figure 3. The graph is
// the links that the round uses.
var figure3 = []proto.NodeID{
	13, 12, 1, 2, 3, 27, 10, 9, 8, 26, 4, 5, 6, 7, 8, 9, 23, 22, 21, 20, 19, 18, 17, 5, 4, 3, 2, 24,
	39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 25, 11, 10, 27, 3, 4, 26, 8, 7, 6, 5, 17, 18, 19, 20, 21,
	22, 23, 9, 10, 11, 25, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 24, 2, 1, 12, 15, 14, 13, 16,
}

func TestFigureRoundsGrowExponentially(t *testing.T) {
	g := graph{}
	for k, want := range []int{82, 250, 586, 1258, 2602} {
		base := proto.NodeID(39 * k)
		for i, id := range figure3 {
			g.link(base+id, base+figure3[(i+1)%len(figure3)])
		}
		if k > 0 {
			g.link(base-39+16, base+27)
		}
		round := g.round(base+16, 12)
		if t.Logf("G%d: a settled round has %d visits (paper: %d)", k+1, len(round), want); len(round) != want {
			t.Fail()
		}
		if k == 0 && !slices.Equal(round, figure3) {
			t.Errorf("the round is %v", round)
		}
	}
}

func unitDisk(random *rand.Rand, n int) graph {
	for {
		x, y, g := make([]int, n+1), make([]int, n+1), graph{}
		for a := 1; a <= n; a++ {
			x[a], y[a] = random.IntN(1000), random.IntN(1000)
			for b := 1; b < a; b++ {
				if dx, dy := x[a]-x[b], y[a]-y[b]; dx*dx+dy*dy <= 250*250 {
					g.link(proto.NodeID(a), proto.NodeID(b))
				}
			}
		}
		reached := []proto.NodeID{1}
		for i := 0; i < len(reached); i++ {
			for _, next := range g[reached[i]] {
				if !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
		if len(reached) == n {
			return g
		}
	}
}

func TestFigureRoundsAreNearNOnRandomGraphs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{50, 100, 200} {
		const graphs = 10
		visits := 0
		for range graphs {
			visits += len(unitDisk(random, n).round(1, 20))
		}
		ratio := float64(visits) / float64(graphs*n)
		if t.Logf("%d nodes: a round has %.2f n visits (paper: near n)", n, ratio); ratio > 1.25 {
			t.Fail()
		}
	}
}
