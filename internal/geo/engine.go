package geo

import (
	"time"

	"manetd/internal/device"
	"manetd/internal/proto"
)

const (
	maxWalks = 512
	// linger outlasts the copies of a broadcast that are still on their way.
	linger = 2 * time.Second
)

// Host is all that an Engine knows of its node. It has no neighbours.
type Host interface {
	Position() (device.Point, bool)
	// Time returns mesh time and its error bound, which is huge if there is none.
	Time() (mesh int64, bound time.Duration)
	// Transmit sends one frame now.
	Transmit(kind proto.Kind, body []byte)
	// Deliver hands over a broadcast's data, once, and says how long the broadcast may go on.
	Deliver(origin proto.NodeID, data []byte, left time.Duration)
	// Stranded says that the cells around our own broadcast are all empty.
	Stranded(data []byte)
}

// Engine runs DFS and SF at one node.
type Engine struct {
	// Forwards counts the nodes that this one has handed a broadcast to, and
	// Posts the times that it has represented a cell.
	Forwards, Posts uint64

	env   *proto.Env
	host  Host
	seq   uint64
	walks map[name]*walk
}

// walk is one broadcast, as this node has heard it.
type walk struct {
	name
	plan  Plan
	ends  proto.Time
	data  []byte
	taken map[cell]bool // of SF: the cells that have or had a representative
	step  int           // of DFS: the most forwards at which we were picked
	post  *post         // nil unless we represent a cell now
}

// NewEngine returns an idle engine.
func NewEngine(env *proto.Env, host Host) *Engine {
	return &Engine{env: env, host: host, walks: map[name]*walk{}}
}

// Start broadcasts from 1 to MaxData bytes, for at most life. It returns false
// if too many broadcasts are under way. A guess at the nodes in a cell saves
// probes, and may be zero.
func (e *Engine) Start(plan Plan, life time.Duration, guess float64, data []byte) bool {
	e.seq++
	w := e.open(name{e.env.ID, e.seq}, plan, life)
	if w == nil {
		return false
	}
	w.data, w.taken[cell{}] = data, true
	e.represent(w, cell{}, trail{}, min(density(guess*float64(densityUnit)), maxDensity))
	w.post.alone = true
	return true
}

func (e *Engine) open(id name, plan Plan, left time.Duration) *walk {
	w := e.walks[id]
	if w == nil && len(e.walks) < maxWalks {
		w = &walk{name: id, plan: plan, ends: e.env.Now().Add(left), taken: map[cell]bool{}}
		e.walks[id] = w
		e.env.After(left+linger, func() { delete(e.walks, id) })
	}
	return w
}

// ReceiveCall takes a message of KindCall.
func (e *Engine) ReceiveCall(_ proto.NodeID, body []byte) error {
	c, err := decodeCall(body)
	if err != nil {
		return err
	}
	w := e.open(c.name, c.plan, c.left)
	if w == nil {
		return nil
	}
	if w.data == nil && len(c.data) > 0 {
		w.data = c.data
		e.host.Deliver(c.origin, c.data, c.left)
	}
	if w.post != nil {
		w.post.overhear(&c)
	}
	w.claim(c.from)
	for _, p := range c.picks {
		e.takePick(w, &c, p)
	}
	e.answer(w, &c)
	return nil
}

// claim notes, for SF, that a cell has a representative, and reports whether that is news.
func (w *walk) claim(c cell) bool {
	if w.plan.Approach != SF || w.taken[c] || len(w.taken) >= maxTried {
		return false
	}
	w.taken[c] = true
	return true
}

func (e *Engine) takePick(w *walk, c *call, p pick) {
	to := c.from.next(p.toward)
	// Everybody in a cell hears a pick for it, so a second one is declined.
	fresh := w.claim(to) && w.post == nil || w.plan.Approach == DFS && c.trail.forwards > w.step
	if fresh && p.node == e.env.ID {
		w.step = c.trail.forwards
		e.represent(w, to, c.trail, c.density)
	}
}

// answer replies to a probe, if this node is where it asks and could do the job.
func (e *Engine) answer(w *walk, c *call) {
	if c.probe.cells == 0 || w.plan.Approach == SF && w.post != nil {
		return
	}
	at, known := e.host.Position()
	if !known {
		return
	}
	here, rank := w.plan.locate(at)
	d, adjacent := c.from.toward(here)
	if !adjacent || !c.probe.cells.has(d) || rank < c.probe.lo || rank >= c.probe.hi || w.taken[here] && w.plan.Approach == SF {
		return
	}
	mesh, bound := e.host.Time()
	if bound > w.plan.Slot {
		return
	}
	var reply proto.Writer
	w.append(&reply)
	reply.Int(int64(here.x))
	reply.Int(int64(here.y))
	e.env.After(w.plan.untilReply(mesh), func() { e.host.Transmit(KindReply, reply) })
}

// ReceiveReply takes a message of KindReply. A reply says where its sender is,
// so it serves any representative that hears it, however late.
func (e *Engine) ReceiveReply(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	w, at := e.walks[readName(r)], cell{int(r.Int()), int(r.Int())}
	if r.Err() == nil && w != nil && w.post != nil {
		if d, adjacent := w.post.cell.toward(at); adjacent {
			w.post.search.reply(d, from)
		}
	}
	return r.Err()
}

// Collision is for a radio that can tell a collision from silence, as in the
// paper's model. A socket cannot, but there carrier sense lets replies through.
func (e *Engine) Collision() {
	for _, w := range e.walks {
		if p := w.post; p != nil && e.env.Since(p.calledAt) < 2*w.plan.Slot {
			p.search.collided = true
		}
	}
}
