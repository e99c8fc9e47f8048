package daemon

import (
	"context"
	"slices"
	"time"

	"manetd/client"
	"manetd/internal/build"
	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/proto"
)

// Interfaces returns those that exist and that the configuration names.
func (d *Daemon) Interfaces() []client.Interface {
	list := []client.Interface{}
	for _, l := range d.network.Links() {
		list = append(list, client.Interface{Name: l.Name, Wired: l.Wired, Address: l.Address, Fault: l.Fault})
	}
	return list
}

// Problems returns the host's and then the node's, so causes come before effects.
func (d *Daemon) Problems() []proto.Problem {
	problems := slices.Concat(d.network.Problems(), d.store.Problems())
	if failure := d.reloadFailure.Load(); failure != nil {
		problems = append(problems, *failure)
	}
	if unfed := d.feedProblem.Load(); unfed != nil {
		problems = append(problems, *unfed)
	}
	if apart := d.stationProblem.Load(); apart != nil {
		problems = append(problems, *apart)
	}
	if lost := d.positionProblem(); lost != nil {
		problems = append(problems, *lost)
	}
	d.Do(func(n *node.Node) {
		for _, p := range n.Problems() {
			if !slices.Contains(problems, p) { // a service may pass on the disk's fault
				problems = append(problems, p)
			}
		}
	})
	return problems
}

// logProblems logs each kind of problem when it is first found, and when it is over.
func logProblems(ctx context.Context, d *Daemon) error {
	tick := time.NewTicker(10 * time.Second)
	defer tick.Stop()
	for known := map[string]bool{}; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		found := map[string]bool{}
		for _, p := range d.Problems() {
			if found[p.Code] = true; !known[p.Code] {
				d.Log.Warn(p.Cause, "problem", p.Code, "remedy", p.Remedy)
			}
		}
		for code := range known {
			if !found[code] {
				d.Log.Info("the problem is over", "problem", code)
			}
		}
		known = found
	}
}

func (d *Daemon) hostMetrics(p *metrics.Page) {
	p.Gauge("build_info", "Always 1. Names the node and its release.", 1, "name", d.Config.Name, "version", build.Version())
	problems := d.Problems()
	p.Gauge("problems", "Problems that doctor reports.", float64(len(problems)))
	for _, problem := range problems {
		p.Gauge("problem", "1 for each kind of problem that doctor reports.", 1, "code", problem.Code)
	}
	d.Do(func(n *node.Node) {
		p.Gauge("interfaces", "Interfaces in use.", float64(len(n.Link.Interfaces())))
		p.Gauge("members_gone", "Nodes that were members, are out of reach and have not been forgotten.", float64(len(d.api.Roster.Gone())))
	})
	stats := d.network.Stats()
	for cause, count := range map[string]uint64{
		"send_queue_full": stats.QueueFull, "send_error": stats.SendErrors, "foreign": stats.Foreign, "receive_queue_full": stats.Overflows,
	} {
		p.Counter("socket_drops_total", "Packets lost between the node and the kernel.", float64(count), "cause", cause)
	}
	p.Counter("frames_stamped_total", "Frames sent that the kernel gave a transmit timestamp.", float64(stats.Stamped))
}
