package sim

import "manetd/internal/node"

// call is a client's connection to its daemon. It keeps the promises of
// workload.Driver: news reaches the client outside the node's loop, a frozen
// daemon answers late, and one that dies breaks the connection.
type call struct {
	host   *Host
	broke  func(error)
	place  int // in host.calls, or -1
	closed bool
}

// dial runs serve on the node's loop. If the node is down, or dies before the
// call has ended, broke is called.
func (s *Sim) dial(index int, broke func(error), serve func(*call, *node.Node)) *call {
	h := s.Hosts[index]
	c := &call{host: h, broke: broke, place: len(h.calls)}
	if h.calls = append(h.calls, c); h.Node == nil {
		c.fail(h.err)
	}
	h.Do(func() { serve(c, h.Node) })
	return c
}

// ask is dial for a call with one answer.
func ask[T any](s *Sim, index int, done func(T, error), serve func(n *node.Node, answer func(T, error))) {
	var none T
	s.dial(index, func(err error) { done(none, err) }, func(c *call, n *node.Node) {
		serve(n, func(v T, err error) {
			c.tell(func() { done(v, err) })
			c.end()
		})
	})
}

// command is ask for a call whose answer is only an error.
func (s *Sim) command(index int, done func(error), serve func(n *node.Node, answer func(error))) {
	ask(s, index, func(_ struct{}, err error) { done(err) }, func(n *node.Node, answer func(struct{}, error)) {
		serve(n, func(err error) { answer(struct{}{}, err) })
	})
}

// tell runs news as the client, unless it has closed the call by then.
func (c *call) tell(news func()) {
	c.host.sim.After(0, func() {
		if !c.closed {
			news()
		}
	})
}

// end forgets the call, so that a later crash does not break it.
func (c *call) end() {
	if c.place < 0 {
		return
	}
	calls := c.host.calls
	last := calls[len(calls)-1]
	calls[c.place], last.place = last, c.place
	c.host.calls, c.place = calls[:len(calls)-1], -1
}

func (c *call) fail(err error) {
	c.tell(func() { c.broke(err) })
	c.end()
}

// close is the client hanging up. If the daemon lives, it runs cleanUp.
func (c *call) close(cleanUp func()) {
	if c.closed = true; c.place >= 0 {
		c.end()
		c.host.Do(cleanUp)
	}
}
