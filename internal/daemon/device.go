package daemon

import (
	"context"
	"os"
	"time"

	"manetd/internal/device"
	"manetd/internal/gpsd"
	"manetd/internal/node"
	"manetd/internal/powersupply"
	"manetd/internal/proto"
)

const batteryPeriod = 10 * time.Second

func followBattery(ctx context.Context, d *Daemon) error {
	if d.Config.PowerSupply == "" {
		return nil
	}
	tick := time.NewTicker(batteryPeriod)
	defer tick.Stop()
	for {
		if b, ok := powersupply.Read(os.DirFS(d.Config.PowerSupply)); ok {
			d.Do(func(n *node.Node) { n.Device.Battery.Set(device.Sysfs, b, 3*batteryPeriod) })
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func followPosition(ctx context.Context, d *Daemon) error {
	if p, err := device.ParsePoint(d.Config.Position); err == nil { // else it is not set
		d.Do(func(n *node.Node) { n.Device.Position.Set(device.Config, p, 0) })
	}
	if d.Config.GPSD == "" {
		return nil
	}
	gpsd.Follow(ctx, d.Config.GPSD, func(p device.Point) {
		d.gpsdFailure.Store(nil)
		d.Do(func(n *node.Node) { n.Device.Position.Set(device.GPSD, p, gpsd.FixLife) })
	}, func(err error) { d.gpsdFailure.Store(&gpsdFailure{err, time.Now()}) })
	return nil
}

// gpsdFailure is why and when the last connection to gpsd ended.
type gpsdFailure struct {
	err error
	at  time.Time
}

// positionProblem is nil unless gpsd should give a position, and nothing does.
func (d *Daemon) positionProblem() *proto.Problem {
	missing := false
	d.Do(func(n *node.Node) {
		_, known := n.Device.Position.Get()
		missing = d.Config.GPSD != "" && !known && n.Env.Since(n.Env.Started) > gpsd.FixLife
	})
	if !missing {
		return nil
	}
	if f := d.gpsdFailure.Load(); f != nil && time.Since(f.at) < 2*gpsd.FixLife {
		return &proto.Problem{
			Code:   "no_position",
			Cause:  "this node has no position, since gpsd does not report: " + f.err.Error(),
			Remedy: "start gpsd with its receiver, or correct the gpsd setting",
		}
	}
	return &proto.Problem{
		Code:   "no_position",
		Cause:  "this node has no position, since gpsd at " + d.Config.GPSD + " reports no fix",
		Remedy: "check the receiver and its view of the sky with `gpspipe -w`",
	}
}
