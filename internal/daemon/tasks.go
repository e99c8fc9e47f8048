package daemon

import (
	"context"
	"errors"

	"manetd/internal/node"
	"manetd/internal/proto"
)

// task is host-side work that feeds the node through Daemon.Do. It runs on a
// goroutine of its own until the context ends, or returns nil at once if it is
// not configured. An error stops the daemon.
type task func(ctx context.Context, d *Daemon) error

func tasks() []task {
	return []task{
		ringAlarm,
		receivePackets,
		followInterfaces,
		writeState,
		stopOnClash,
		feedWatchdog,
		reloadOnSignal,
		logProblems,
		linkSystemClock,
		followBattery,
		followPosition,
		findStations,
		releaseStartupPages,
	}
}

func ringAlarm(ctx context.Context, d *Daemon) error {
	context.AfterFunc(ctx, func() { _ = d.alarm.Close() })
	d.alarm.Run(d.ring)
	return nil
}

func receivePackets(ctx context.Context, d *Daemon) error {
	context.AfterFunc(ctx, d.network.StopReceiving)
	return d.network.Receive(d.receive)
}

func followInterfaces(ctx context.Context, d *Daemon) error {
	return d.network.Follow(ctx, func(usable []proto.Interface) {
		d.Do(func(n *node.Node) { n.Link.SetInterfaces(usable) })
	})
}

func writeState(ctx context.Context, d *Daemon) error {
	d.store.Run(ctx, func(done func()) { d.Do(func(*node.Node) { done() }) })
	return nil
}

func stopOnClash(ctx context.Context, d *Daemon) error {
	select {
	case <-d.clashed:
		return errors.New("another node drew the same random address: start this daemon again, and it draws a new one")
	case <-ctx.Done():
		return nil
	}
}
