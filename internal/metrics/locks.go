package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"manetd/internal/lock"
	"manetd/internal/node"
)

// No metric is labelled with a lock's name, since users make names freely.
func lockMetrics(p *Page, n *node.Node) {
	s := n.Locks.Stats()
	p.Flag("locks_ready", "Whether a leased lock could be granted here now.", n.Locks.Ready())
	p.Gauge("locks", "Locks that exist in the cluster.", float64(s.Locks))
	p.Gauge("stations", "Stations alive on this node's wired network, or 0 if it is none.", float64(n.Stations.Count()))
	p.Gauge("lock_tokens", "Tokens on this node.", float64(s.Tokens))
	p.Gauge("locks_held", "Slots that this node holds.", float64(s.Held))
	p.Gauge("lock_waiters", "Requests that wait on this node.", float64(s.Waiting))
	p.Counter("lock_requests_total", "Requests by this node's clients.", float64(s.Requests))
	p.Counter("lock_grants_total", "Requests granted.", float64(s.Grants))
	p.Counter("lock_refusals_total", "Requests refused.", float64(s.Refused))
	p.Counter("lock_abandoned_total", "Requests given up before a grant.", float64(s.Abandoned))
	p.Counter("lock_releases_total", "Grants that their holders ended.", float64(s.Releases))
	p.Counter("lock_lost_total", "Grants lost while in use.", float64(s.Lost))
	for message, count := range n.Locks.Messages() {
		p.Counter("lock_messages_total", "Messages that the lock algorithms sent from this node.", float64(count),
			"algorithm", message.Algorithm, "type", message.Name)
	}
	const handOffs = "Hand-offs of tokens."
	p.Counter("lock_handoffs_total", handOffs, float64(s.HandOffsSent), "direction", "sent")
	p.Counter("lock_handoffs_total", handOffs, float64(s.HandOffsReceived), "direction", "received")
	p.Counter("lock_handoff_retries_total", "Hand-offs sent again.", float64(s.HandOffRetries))
	p.Counter("lock_censuses_total", "Searches for lost tokens that this node led.", float64(s.Censuses))
	p.Counter("lock_tokens_minted_total", "Lost tokens that this node replaced.", float64(s.Minted))
	p.Counter("lock_proposals_total", "Changes to locks that this node asked of the voters.", float64(s.Proposals))
}

// LockTimes records how long this node's clients wait for slots and hold them.
type LockTimes struct{ wait, hold *prometheus.HistogramVec }

// LockTimes registers the histograms. Call it once.
func (r *Registry) LockTimes() *LockTimes {
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: Prefix + name, Help: help, Buckets: buckets}, []string{"mode"})
		h.WithLabelValues(lock.Leased.String()) // so that a rate counts the first grant too
		r.MustRegister(h)
		return h
	}
	return &LockTimes{
		wait: histogram("lock_wait_seconds", "Time from a request to its grant.",
			.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120, 600),
		hold: histogram("lock_hold_seconds", "Time from a grant to the end of its request.",
			.001, .01, .1, .5, 1, 5, 15, 60, 300, 1800, 7200),
	}
}

// Waited records a grant.
func (t *LockTimes) Waited(mode lock.Mode, d time.Duration) {
	t.wait.WithLabelValues(mode.String()).Observe(d.Seconds())
}

// Held records the end of a request that was granted.
func (t *LockTimes) Held(mode lock.Mode, d time.Duration) {
	t.hold.WithLabelValues(mode.String()).Observe(d.Seconds())
}
