package wave_test

import (
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

func TestAListThatTheSourceDoesNotHaveIsAskedForSlowly(t *testing.T) {
	net := simtest.New(t, "a-b")
	net.Settle()
	net.Run(5 * time.Second)
	before := net.Sent().Messages["wave.fetch"].Count
	net.Do("b", func(n *node.Node) { n.Wave.Want(1, net.ID("a")) })
	net.Run(time.Second)
	if asked := net.Sent().Messages["wave.fetch"].Count - before; asked < 1 || asked > 10 {
		t.Errorf("b asked %d times in a second", asked)
	}
}
