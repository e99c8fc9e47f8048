package scenario

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"manetd/internal/fmath"
)

// Fault is one scripted fault.
type Fault struct {
	Kind   string        `toml:"kind" oneof:"partition heal crash restart freeze thaw duplicate reorder loss drift"`
	At     time.Duration `toml:"at"`
	For    time.Duration `toml:"for"` // 0 means until something undoes it
	Nodes  Names         `toml:"nodes"`
	Groups []Names       `toml:"groups"`  // the other nodes form a last group; with none, the mesh is halved
	OneWay bool          `toml:"one_way"` // earlier groups still hear later ones
	Flap   time.Duration `toml:"flap"`    // the partition comes and goes, this long each
	Wipe   bool          `toml:"wipe"`    // the node restarts with an empty disk
	Share  float64       `toml:"share" max:"1"`
	PPM    float64       `toml:"ppm" min:"-500000" max:"500000"`
}

func (f *Fault) check(*World) error {
	if f.Kind == "" {
		return keyErrorf("kind", `it is missing: add one, like kind = "partition"`)
	}
	for _, key := range []struct {
		name          string
		given, needed bool
		kinds         string
	}{
		{"for", f.For != 0, false, "partition crash freeze duplicate reorder loss drift"},
		{"nodes", len(f.Nodes) > 0, true, "crash restart freeze thaw drift"},
		{"groups", len(f.Groups) > 0, false, "partition"},
		{"one_way", f.OneWay, false, "partition"},
		{"flap", f.Flap != 0, false, "partition"},
		{"wipe", f.Wipe, false, "crash restart"},
		{"share", f.Share != 0, true, "duplicate reorder loss"},
		{"ppm", f.PPM != 0, false, "drift"},
	} {
		switch fits := slices.Contains(strings.Fields(key.kinds), f.Kind); {
		case key.given && !fits:
			return keyErrorf(key.name, "it means nothing in a %s fault: remove it, or use a kind from: %s", f.Kind, key.kinds)
		case fits && key.needed && !key.given:
			return keyErrorf(key.name, "a %s fault needs this key: add it", f.Kind)
		}
	}
	if f.Wipe && f.Kind == "crash" && f.For == 0 {
		return keyErrorf("wipe", `the disk is wiped as the node restarts: add for = "5s", or move this to the restart fault`)
	}
	if slices.ContainsFunc(f.Groups, func(g Names) bool { return len(g) == 0 }) {
		return keyErrorf("groups", "a group is empty: remove it")
	}
	if all := slices.Sorted(slices.Values(slices.Concat(f.Groups...))); len(all) != len(slices.Compact(all)) {
		return keyErrorf("groups", "a node is in two groups: keep it in one")
	}
	return nil
}

// RandomFaults draws faults at a rate. Each is undone after its length, and all by Until.
type RandomFaults struct {
	Rate      float64       `toml:"rate" max:"1000"` // per second
	Kinds     []string      `toml:"kinds" oneof:"partition one_way flap crash freeze duplicate reorder loss drift"`
	Until     time.Duration `toml:"until"` // 0 means the end of the load
	MinLength time.Duration `toml:"min_length" min:"1ms"`
	MaxLength time.Duration `toml:"max_length"`
	MaxShare  float64       `toml:"max_share" max:"1"`
	MaxPPM    float64       `toml:"max_ppm" max:"500000"`
	Spare     Names         `toml:"spare"` // never crashed, frozen or drifted
}

func (r *RandomFaults) defaults() {
	*r = RandomFaults{
		Kinds:     strings.Fields("partition one_way flap crash freeze duplicate reorder loss drift"),
		MinLength: 100 * time.Millisecond, MaxLength: 15 * time.Second, MaxShare: 0.4, MaxPPM: 100,
	}
}

func (r *RandomFaults) check(*World) error {
	if r.MaxLength < r.MinLength {
		return keyErrorf("max_length", "%v is under the min_length of %v: raise it", r.MaxLength, r.MinLength)
	}
	if len(r.Kinds) == 0 || slices.Contains(r.Kinds, "") {
		return keyErrorf("kinds", `a kind is missing: write it like ["crash"], or remove the key to get all`)
	}
	return nil
}

// drawFaults adds the random faults. They leave alone the nodes that the script
// names, so that they never undo one of its faults.
func (t *timeline) drawFaults() {
	r, random := &t.Faults, t.Stream("faults")
	until := min(cmp.Or(r.Until, t.Duration), t.Duration+t.Grace)
	if r.Rate*until.Seconds() > 1.1*MaxEvents { // sure to be too many, and slow to find that out
		t.size = MaxEvents + 1
	}
	busyUntil := make([]time.Duration, len(t.Nodes))
	for _, f := range append(slices.Clip(t.Fault), Fault{Nodes: r.Spare}) {
		for _, name := range f.Nodes {
			busyUntil[t.index[name]] = until
		}
	}
	for at := poissonGap(random, r.Rate); at < until && !t.full(); at += poissonGap(random, r.Rate) {
		// Lengths are spread evenly over their logarithm: blips are as common as outages.
		length := fmath.Exp(fmath.Uniform(random, fmath.Log(float64(r.MinLength)), fmath.Log(float64(r.MaxLength))))
		f := Fault{Kind: r.Kinds[random.IntN(len(r.Kinds))], At: at, For: min(time.Duration(length), until-at)}
		switch f.Kind {
		case "partition", "one_way", "flap":
			if f.Kind == "flap" {
				f.Flap = f.For / time.Duration(3+2*random.IntN(5))
			}
			f.Kind, f.OneWay = "partition", f.Kind == "one_way"
			t.partition(f, t.randomSides(random, t.LoadStart+at))
			continue
		case "duplicate", "reorder", "loss":
			f.Share = fmath.Uniform(random, r.MaxShare, 0)
		default:
			node := random.IntN(len(t.Nodes))
			f.Nodes, f.PPM = Names{t.Nodes[node].Name}, fmath.Uniform(random, -r.MaxPPM, r.MaxPPM)
			if busyUntil[node] >= at {
				t.size++
				continue
			}
			busyUntil[node] = at + f.For
		}
		t.expand(f)
	}
}

// randomSides parts the nodes in two along a random line, at a random place.
func (t *timeline) randomSides(random *rand.Rand, at time.Duration) []int {
	return t.sides(at, random.Float64(), 1+random.IntN(max(len(t.Nodes)-1, 1)))
}
