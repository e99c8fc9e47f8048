// Package backbone chooses the nodes that relay floods: a connected dominating
// set, by one of Cao's two algorithms. MCDS is the smaller. RCDS favours nodes
// with energy left, and rotates the duty.
//
// The set is right some tenths of a second after links stop changing. Until
// then, nodes that have no place in it relay too. Cost: a few bytes on each
// hello, and a few early hellos around each repair.
package backbone

import (
	"fmt"
	"time"

	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// The algorithms.
const (
	MCDS = "mcds"
	RCDS = "rcds"
)

// Role is a node's part in the backbone.
type Role uint8

// The roles. MCDS has no connectors.
const (
	Inactive Role = iota // has no place yet
	Dominatee
	Dominator
	Connector
)

func (r Role) String() string {
	return [...]string{"inactive", "dominatee", "dominator", "connector"}[r]
}

// Service is this node's place in a backbone. The layers above learn who relays
// from the neighbour table, so they work alike on any.
type Service interface {
	Name() string
	Role() Role
	// Parent returns this node's dominator, or zero.
	Parent() proto.NodeID
	// Layer returns the hops to the root along the backbone, if it has a root.
	Layer() int
	SetRoot(proto.NodeID)
	Problems() []proto.Problem
}

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	// Energy returns the battery's charge in percent, and whether the node needs none.
	Energy func() (percent float64, mains bool)
}

// Check says why a name is not that of an algorithm.
func Check(algorithm string) error {
	if algorithm != MCDS && algorithm != RCDS {
		return fmt.Errorf("there is no backbone %q: use %s or %s", algorithm, MCDS, RCDS)
	}
	return nil
}

// New returns the backbone with the given name, which must pass Check.
func New(env *proto.Env, algorithm string, links Links) Service {
	if algorithm == RCDS {
		return newRCDS(env, links)
	}
	return newMCDS(env, links)
}

// common is what both algorithms do alike. Each hears its neighbours' state, a
// T, on their hellos, and reviews its own place when anything has changed.
type common[T any] struct {
	env       *proto.Env
	link      *link.Service
	neighbors *neighbors.Service
	name      string
	heard     map[proto.NodeID]T
	foreign   map[proto.NodeID]bool // neighbours that run the other algorithm
	review    *proto.Timer
}

func (c *common[T]) start(env *proto.Env, links Links, name string, other proto.Kind, decide func()) {
	c.env, c.link, c.neighbors, c.name = env, links.Link, links.Neighbors, name
	c.heard, c.foreign, c.review = map[proto.NodeID]T{}, map[proto.NodeID]bool{}, env.NewTimer(decide)
	c.link.Handle(other, func(from proto.NodeID, _ []byte) error {
		if !c.foreign[from] && c.neighbors.Up(from) {
			c.foreign[from] = true
			c.review.Within(0)
		}
		return nil
	})
	c.neighbors.OnChange(func(id proto.NodeID, up bool) {
		if !up {
			delete(c.heard, id)
			delete(c.foreign, id)
		}
		c.review.Within(0)
	})
}

func (c *common[T]) Name() string { return c.name }

// round is the paper's broadcast timeout: time for neighbours' news to arrive.
func (c *common[T]) round() time.Duration { return c.neighbors.Soon() * 3 / 2 }

// setRelay also makes a relay of each node where the two algorithms meet, which
// joins their backbones.
func (c *common[T]) setRelay(relay bool) { c.neighbors.SetRelay(relay || len(c.foreign) > 0) }

func (c *common[T]) Problems() []proto.Problem {
	n := c.neighbors.Best(func(n *neighbors.Neighbor) bool { return c.foreign[n.ID] })
	if n == nil {
		return nil
	}
	return []proto.Problem{{
		Code:   "mixed_backbones",
		Cause:  fmt.Sprintf("this node's backbone is %s, but that of %s is not, so more nodes relay than need to", c.name, n.Name),
		Remedy: "give every node the same backbone setting",
	}}
}
