package lab

import (
	"time"

	"manetd/client"
	"manetd/internal/testbed/history"
)

// ReadTime implements workload.TimeDriver.
func (d *Driver) ReadTime(node int, done func(history.TimeReading, string, error)) {
	ask(d, node, func(t client.Time, err error) {
		done(history.TimeReading{
			At: time.Duration(t.BoottimeNS) - d.lab.air.epoch, Mesh: t.MeshUnixNS, Rate: t.RatePPB, Epoch: t.Epoch,
			Bound: time.Duration(t.ErrorBoundNS), Likely: time.Duration(t.LikelyErrorNS), Synchronized: t.Synchronized,
		}, t.Root, err)
	}, func(n *Node) (client.Time, error) { return n.Client.Time(d.ctx) })
}
