package metrics

import "manetd/internal/node"

func leaseMetrics(p *Page, n *node.Node) {
	s := n.Lease.Stats()
	voters, reachable := n.Lease.Voters(), 0
	for _, v := range voters {
		if v.Reachable {
			reachable++
		}
	}
	p.Gauge("lease_margin_seconds", "Time left on this node's lease.", s.Remaining.Seconds())
	p.Gauge("lease_sessions", "Nodes that have a session with the voters.", float64(s.LiveSessions))
	p.Gauge("lease_view", "The number of the present view.", float64(n.Lease.View()))
	const renewals = "Renewals of this node's lease."
	p.Counter("lease_renewals_total", renewals, float64(s.WaveRenewals), "via", "wave")
	p.Counter("lease_renewals_total", renewals, float64(s.DirectRenewals), "via", "direct")
	p.Counter("lease_lapses_total", "Times that this node's lease ran out.", float64(s.Lapses))
	p.Counter("lease_sessions_ended_total", "Sessions of any node that have ended.", float64(s.SessionsEnded))
	p.Counter("lease_foreign_messages_total", "Messages refused because they were of another cluster.", float64(s.Foreign))
	p.Gauge("voters", "Voters in the cluster.", float64(len(voters)))
	p.Gauge("voters_reachable", "Voters that this node can reach.", float64(reachable))
	p.Gauge("voter_term", "The latest term that this node knows.", float64(s.Term))
	p.Flag("voter", "Whether this node votes.", s.Voting)
	p.Flag("voter_leader", "Whether this node leads the voters.", n.Lease.Leading())
	p.Counter("voter_campaigns_total", "Elections that this node began.", float64(s.Campaigns))
	p.Counter("voter_entries_total", "Log entries that this node proposed as leader.", float64(s.Entries))
}
