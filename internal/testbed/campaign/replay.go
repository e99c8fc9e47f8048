package campaign

import (
	"bytes"
	"time"

	"manetd/internal/testbed/sim"
)

// record keeps what goes on air, as an outsider with no key can.
func (c *chaos) record(p sim.Packet) {
	if c.left() > 0 && !p.Wired {
		c.recording = append(c.recording, p)
	}
}

// replay plays a node a stretch of the recording, with some packets damaged. They
// may be of boots that have ended, or from beyond a partition, or meant for others.
func (c *chaos) replay() {
	const most = 300
	h, first := c.victim(), c.IntN(len(c.recording)+1)
	if c.oneIn(2) {
		first = max(len(c.recording)-most, 0)
	}
	stretch, over := c.recording[first:min(first+most, len(c.recording))], min(c.between(0, 3*time.Second), c.left())
	c.note("replay %d packets to %s", len(stretch), h.Name)
	for i, p := range stretch {
		if c.oneIn(10) {
			p.Data = bytes.Clone(p.Data)
			p.Data[c.IntN(len(p.Data))] ^= 1 << c.IntN(8)
		}
		c.sim.After(over*time.Duration(i)/time.Duration(len(stretch)), func() { h.Inject(p) })
	}
}
