// The upgrade test lays this file into package node.

package node

import (
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

var kindGreeting = proto.NewKind(254, "next", "greeting")

// greet sends a message that the last release does not know, by every way there is.
func (n *Node) greet() {
	hear := func(way string) func(proto.NodeID, []byte) error {
		return func(_ proto.NodeID, name []byte) error {
			n.Env.Log.Info("greeted by " + string(name) + " by " + way)
			return nil
		}
	}
	n.Link.Handle(kindGreeting, hear("link"))
	n.Route.Handle(kindGreeting, hear("route"))
	n.Flood.Handle(kindGreeting, func(m flood.Message) (bool, error) { return true, hear("flood")(m.Origin, m.Body) })
	var again func()
	again = func() {
		name := []byte(n.Env.Name)
		n.Link.Multicast(kindGreeting, name)
		n.Flood.Send(kindGreeting, name, flood.Options{})
		for _, member := range n.Wave.Members() {
			n.Route.Send(member.ID(), kindGreeting, name, proto.Urgent)
		}
		n.Env.After(500*time.Millisecond, again)
	}
	n.Env.After(0, again)
}
