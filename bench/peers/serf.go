package peers

import (
	"context"
	"fmt"
	"time"

	serf "github.com/hashicorp/serf/client"

	"manetd/bench/await"
	"manetd/internal/query"
	"manetd/internal/testbed/workload"
)

const (
	serfRPC = "127.0.0.1:7373" // on each node's own loopback
	backlog = 1024             // Serf's client drops what does not fit its channel
)

type serfClient struct{ serf *serf.RPCClient }

func (h *host) startSerf() error {
	err := h.daemon("bin/serf", "agent", "-node", h.Name, "-bind", h.RadioIP().String(), "-rpc-addr", serfRPC,
		"-profile", "lan", "-retry-join", h.stack.hosts[0].RadioIP().String(), "-retry-interval", "1s")
	if err != nil {
		return err
	}
	err = await.Ready(h.ctx, func(context.Context) error {
		return h.Do(func() (err error) {
			h.serf, err = serf.NewRPCClient(serfRPC)
			return err
		})
	})
	if err != nil {
		return err
	}
	return await.Ready(h.ctx, func(context.Context) error {
		members, err := h.serf.MembersFiltered(nil, "alive", "")
		if all := len(h.stack.hosts); err == nil && len(members) < all {
			return fmt.Errorf("serf on %s has %d of %d members", h.Name, len(members), all)
		}
		return err
	})
}

// event is a line of an agent's stream, as its client decodes it.
type event = map[string]any

// follow opens a stream, reports that to the loop, and then handles each event off the loop.
func (d driver) follow(node int, filter string, opened func(error), handle func(event)) {
	go func() {
		events := make(chan event, backlog)
		_, err := d.stack.hosts[node].serf.Stream(filter, events)
		if d.Post(func() { opened(err) }); err != nil {
			return
		}
		for e := range events {
			handle(e)
		}
	}()
}

// Subscribe implements workload.TopicDriver. Serf does not name an event's sender.
func (d driver) Subscribe(node int, topic string, on func(workload.TopicEvent)) {
	d.follow(node, "user:"+topic, func(err error) { on(workload.TopicEvent{Live: err == nil, Err: err}) }, func(e event) {
		data := fmt.Appendf(nil, "%s", e["Payload"]) // msgpack gives a string or bytes
		d.Post(func() { on(workload.TopicEvent{Data: data}) })
	})
}

// Publish implements workload.TopicDriver.
func (d driver) Publish(node int, topic string, data []byte, done func(error)) {
	go func() {
		err := d.stack.hosts[node].serf.UserEvent(topic, data, false)
		d.Post(func() { done(err) })
	}()
}

// SetValue implements workload.QueryDriver, for a key that is set once.
func (d driver) SetValue(node int, key string, value []byte, done func(error)) {
	agent := d.stack.hosts[node].serf
	d.follow(node, "query:"+key, done, func(e event) {
		// A refused answer is one that came too late, and counts as missing.
		switch id := e["ID"].(type) {
		case uint64:
			_ = agent.Respond(id, value)
		case int64:
			_ = agent.Respond(uint64(id), value)
		}
	})
}

// Query implements workload.QueryDriver. Its Took is the time of the last answer,
// although a caller who lacks one waits on for Serf's timeout.
func (d driver) Query(node int, r query.Request, done func(workload.QueryResult, error)) {
	began := time.Now()
	go func() {
		result, answers := &query.Result{Level: query.Weak}, make(chan serf.NodeResponse, backlog)
		err := d.stack.hosts[node].serf.Query(&serf.QueryParam{Name: r.Keys[0], RespCh: answers})
		for err == nil && len(result.Rows) < len(d.stack.hosts) {
			a, open := <-answers
			if !open {
				break
			}
			result.Took = time.Since(began)
			result.Rows = append(result.Rows, query.Row{Node: a.From, Values: []query.Value{{JSON: a.Payload}}})
		}
		d.Post(func() { done(workload.QueryResult{Result: result}, err) })
	}()
}
