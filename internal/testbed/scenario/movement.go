package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/testbed/mobility"
)

// Movement says where the nodes are: by Model, Graph or Trace. With none of them they stand at random.
type Movement struct {
	Model string `toml:"model" oneof:"static rwp group chain grid"`
	Graph string `toml:"graph"`
	Trace string `toml:"trace"`

	Width     float64       `toml:"width" max:"1e7"`  // metres; 0 keeps the density of 30 nodes in a 900 m square
	Height    float64       `toml:"height" max:"1e7"` // 0 makes a square
	Connected bool          `toml:"connected"`        // static and rwp start as one mesh
	Speed     float64       `toml:"speed" max:"1e4"`
	MinSpeed  *float64      `toml:"min_speed"` // if set, each leg's speed is drawn between this and Speed
	Pause     time.Duration `toml:"pause"`
	Groups    int           `toml:"groups" min:"1" max:"10000"`
	Radius    float64       `toml:"radius" max:"1e7"`  // of a group
	Spacing   float64       `toml:"spacing" max:"1e7"` // in a chain or grid; 0 means 0.8 of the range
	Columns   int           `toml:"columns"`           // of a grid; 0 makes it square
	UseCosts  bool          `toml:"use_costs"`         // a NetJSON graph's ETX costs set its links' loss
}

func (m *Movement) defaults() { *m = Movement{Connected: true, Speed: 10, Groups: 3, Radius: 100} }

// The default field.
const (
	defaultNodes = 30
	defaultSide  = 900
)

// given reports whether the nodes come from a graph or trace.
func (m *Movement) given() bool { return m.Graph != "" || m.Trace != "" }

func (s *Scenario) plan() (plan *mobility.Plan, err error) {
	m := &s.Movement
	switch {
	case m.Graph != "" && m.Trace != "" || m.given() && m.Model != "":
		return nil, keyErrorf("movement", "it has more than one of model, graph and trace: keep one")
	case !m.given():
		return s.generate()
	case len(s.Nodes.Names) > 0:
		return nil, keyErrorf("nodes.names", "the graph or trace names the nodes: remove this key")
	case m.Graph != "":
		plan, err = mobility.ParseGraph(m.Graph)
		err = inKey("movement.graph", err)
	default:
		plan, err = mobility.Load(m.Trace)
		if s.origin.file != "" {
			err = inKey("movement.trace", err)
		}
	}
	if err == nil && s.Nodes.Count != 0 && s.Nodes.Count != len(plan.Names) {
		return nil, keyErrorf("nodes.count", "the graph or trace has %d nodes: remove this key", len(plan.Names))
	}
	return plan, err
}

func (s *Scenario) generate() (*mobility.Plan, error) {
	names, err := s.Nodes.list()
	if err != nil {
		return nil, inKey("nodes", err)
	}
	tracks, err := s.tracks(len(names))
	return &mobility.Plan{Names: names, Tracks: tracks}, inKey("movement", err)
}

func (n Nodes) list() ([]string, error) {
	names := slices.Clone(n.Names)
	if len(names) == 0 {
		for i := range cmp.Or(n.Count, defaultNodes) {
			names = append(names, fmt.Sprintf("n%d", i+1))
		}
	}
	if n.Count != 0 && n.Count != len(names) {
		return nil, keyErrorf("count", "it is %d, but there are %d names: remove it", n.Count, len(names))
	}
	if len(names) > mobility.MaxNodes {
		return nil, keyErrorf("names", "there are over %d, which is the limit: use fewer", mobility.MaxNodes)
	}
	for _, name := range names {
		if err := proto.CheckName("node", name); err != nil {
			return nil, inKey("names", err)
		}
	}
	return names, nil
}

func (s *Scenario) tracks(n int) ([]mobility.Track, error) {
	m, random := &s.Movement, s.Stream("movement")
	width := cmp.Or(m.Width, m.Height, defaultSide*math.Sqrt(float64(n)/defaultNodes))
	area := mobility.Area{Width: width, Height: cmp.Or(m.Height, width)}
	roaming := mobility.Roaming{Area: area, MinSpeed: *cmp.Or(m.MinSpeed, &m.Speed), MaxSpeed: m.Speed, Pause: m.Pause}
	if roaming.MinSpeed > m.Speed {
		return nil, keyErrorf("min_speed", "%v is above the speed of %v: lower it", roaming.MinSpeed, m.Speed)
	}
	spacing := cmp.Or(m.Spacing, 0.8*s.Radio.Range)
	switch m.Model {
	case "chain":
		return mobility.Still(mobility.Rows(n, n, spacing)), nil
	case "grid":
		return mobility.Still(mobility.Rows(n, cmp.Or(m.Columns, int(math.Ceil(math.Sqrt(float64(n))))), spacing)), nil
	case "group":
		return roaming.Groups(random, n, m.Groups, m.Radius), nil
	case "rwp":
	default:
		roaming.MaxSpeed = 0
	}
	if !m.Connected {
		return roaming.Tracks(random, area.Scatter(random, n)), nil
	}
	starts, err := area.ScatterConnected(random, n, s.Radio.Range)
	if err != nil {
		return nil, keyErrorf("connected", "%w for %d nodes in %.0f × %.0f m with a range of %v m: shrink the field, or set this to false",
			err, n, area.Width, area.Height, s.Radio.Range)
	}
	return roaming.Tracks(random, starts), nil
}
