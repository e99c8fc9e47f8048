package geo_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/device"
	"manetd/internal/fmath"
	"manetd/internal/geo"
	"manetd/internal/proto"
)

// modelRange is the paper's R, in metres.
const modelRange = 100

// model is the paper's network: exact clocks and positions, one frame a slot,
// no loss but collisions, which are detected, and no backbone to fall back on.
type model struct {
	width, speed float64
	plan         geo.Plan
	nodes        []*modelNode
	now          proto.Time
	air          []modelFrame
	frames       int
}

type modelFrame struct {
	from *modelNode
	kind proto.Kind
	body []byte
}

// modelNode goes in a straight line, and rebounds from the field's edges.
type modelNode struct {
	*model
	env          *proto.Env
	engine       *geo.Engine
	x, y, dx, dy float64
	reached      bool
}

// newModel fills a field of whole cells evenly, with the sender in the middle of a corner's.
func newModel(plan geo.Plan, cellsAcross, perCell int, speed float64, seed uint64) *model {
	random := rand.New(rand.NewPCG(seed, 0))
	m := &model{width: float64(cellsAcross) * plan.Side, speed: speed, plan: plan, now: proto.Time(2 * plan.Slot)}
	for i := range cellsAcross * cellsAcross * perCell {
		c := i / perCell
		n := &modelNode{model: m, x: plan.Side / 2, y: plan.Side / 2}
		if i > 0 {
			n.x, n.y = (float64(c%cellsAcross)+random.Float64())*plan.Side, (float64(c/cellsAcross)+random.Float64())*plan.Side
		}
		angle := fmath.Uniform(random, 0, 2*math.Pi)
		n.dx, n.dy = speed*fmath.Cos(angle), speed*fmath.Sin(angle)
		n.env = proto.NewEnv(m.now, proto.BootID(i+1), "", random, nil)
		n.engine = geo.NewEngine(n.env, n)
		m.nodes = append(m.nodes, n)
	}
	return m
}

func (n *modelNode) place() (x, y float64) {
	t := time.Duration(n.now).Seconds()
	return n.rebound(n.x + n.dx*t), n.rebound(n.y + n.dy*t)
}

func (m *model) rebound(x float64) float64 {
	if math.Abs(x) > m.width { // seldom, and a remainder is slow
		x = math.Remainder(x, 2*m.width)
	}
	return math.Abs(x)
}

func (n *modelNode) Position() (device.Point, bool) {
	x, y := n.place()
	return n.plan.Centre.Shift(x-n.plan.Side/2, y-n.plan.Side/2), true
}

func (n *modelNode) Time() (int64, time.Duration) { return int64(n.env.Now()), 0 }

func (n *modelNode) Transmit(kind proto.Kind, body []byte) {
	n.air = append(n.air, modelFrame{n, kind, body})
}

func (n *modelNode) Deliver(proto.NodeID, []byte, time.Duration) { n.reached = true }

func (n *modelNode) Stranded([]byte) {}

type outcome struct {
	nodes, missed, forwards, posts, frames int
	took                                   time.Duration
}

func (m *model) broadcast() (o outcome, err error) {
	const life = 50 * time.Second
	m.nodes[0].reached = m.nodes[0].engine.Start(m.plan, life, 0, []byte("news"))
	for {
		next := proto.Never
		for _, n := range m.nodes {
			next = min(next, n.env.Deadline())
		}
		if next > proto.Time(life) {
			break
		}
		if err := m.step(next); err != nil {
			return o, err
		}
	}
	o = outcome{nodes: len(m.nodes), frames: m.frames, took: time.Duration(m.now)}
	for _, n := range m.nodes {
		o.forwards, o.posts = o.forwards+int(n.engine.Forwards), o.posts+int(n.engine.Posts)
		if !n.reached {
			o.missed++
		}
	}
	return o, nil
}

// step runs one slot. What is sent at its start arrives at its end.
func (m *model) step(start proto.Time) error {
	m.now, m.air = start, nil
	for _, n := range m.nodes {
		n.env.Advance(start)
	}
	if m.frames += len(m.air); len(m.air) == 0 {
		return nil
	}
	senders := make([][2]float64, len(m.air))
	for i, f := range m.air {
		senders[i][0], senders[i][1] = f.from.place()
	}
	for _, n := range m.nodes {
		var heard []modelFrame
		x, y := n.place()
		for i, f := range m.air {
			if fmath.Hypot(x-senders[i][0], y-senders[i][1]) <= modelRange {
				heard = append(heard, f)
			}
		}
		if len(heard) == 0 || slices.ContainsFunc(heard, func(f modelFrame) bool { return f.from == n }) {
			continue
		}
		n.env.Advance(start.Add(m.plan.Slot - 1))
		receive := n.engine.ReceiveCall
		if heard[0].kind == geo.KindReply {
			receive = n.engine.ReceiveReply
		}
		if len(heard) > 1 {
			n.engine.Collision()
		} else if err := receive(heard[0].from.env.ID, heard[0].body); err != nil {
			return err
		}
	}
	return nil
}
