package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/lease"
	"manetd/internal/lock"
	"manetd/internal/node"
)

func (s *Server) voterRoutes() {
	s.handle("GET /v1/voters", plain(s.listVoters))
	s.handle("PUT /v1/voters/{node}", plain(s.changeVoter((*lease.Service).AddVoter)))
	s.handle("DELETE /v1/voters/{node}", plain(s.changeVoter((*lease.Service).RemoveVoter)))
	s.handle("POST /v1/voters/recover", s.recoverVoters)
	s.handle("POST /v1/leave", plain(s.leave))
	s.handle("DELETE /v1/leave", plain(s.cancelLeave))
}

func (s *Server) listVoters(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, read(s, func(n *node.Node) client.Voters {
		v := client.Voters{View: n.Lease.View(), Voters: convert(n.Lease.Voters(), func(v lease.Voter) client.Voter {
			return client.Voter{Name: v.Name, Leader: v.Leader, Reachable: v.Reachable}
		})}
		if cluster := n.Lease.Cluster(); cluster != 0 {
			v.Cluster = cluster.String()
		}
		if err := n.Lease.Ready(); err != nil {
			v.NotReady = err.Error()
		}
		return v
	}))
}

func (s *Server) changeVoter(change func(*lease.Service, string, func(error))) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		name, err := pathName(r, "node")
		if err != nil {
			return err
		}
		return s.change(w, r, func(n *node.Node, done func(error)) { change(n.Lease, name, done) })
	}
}

func (s *Server) recoverVoters(w http.ResponseWriter, r *http.Request) error {
	if err := needConfirm(r, "if a majority of the old voters still runs, two clusters will grant the same slots"); err != nil {
		return err
	}
	return s.change(w, r, func(n *node.Node, done func(error)) { n.Lease.Recover(done) })
}

// How long a hand-over may take, once this node's own holders have stopped.
const (
	leavePatience = 10 * time.Second
	stopPatience  = 2500 * time.Millisecond
)

var errNoHandOver = errors.New("the hand-over was not confirmed in time: a power-off is safe, but others may wait a few seconds for this node's lease to end")

func (s *Server) leave(w http.ResponseWriter, r *http.Request) error {
	return s.change(w, r, func(n *node.Node, done func(error)) { s.handOver(n, leavePatience, done) })
}

func (s *Server) cancelLeave(w http.ResponseWriter, r *http.Request) error {
	return s.change(w, r, func(n *node.Node, done func(error)) {
		if s.claims.parting > 0 { // it would end the session under any new grant
			done(errors.New("this node is still handing over: try again in a few seconds"))
			return
		}
		s.claims.leaving = false
		n.Locks.Resume()
		n.Lease.Resume(func() { done(nil) })
	})
}

// Leave hands over for a daemon that is about to stop. It takes up to a lease if
// a client is slow to let go. To give up on it early is safe.
func (s *Server) Leave(ctx context.Context) error {
	_, err := await(ctx, s, func(n *node.Node, done func(struct{}, error)) {
		s.handOver(n, stopPatience, func(err error) { done(struct{}{}, err) })
	})
	return err
}

// handOver gives up the node's session only once no client relies on its lease.
func (s *Server) handOver(n *node.Node, patience time.Duration, done func(error)) {
	s.claims.parting++
	s.claims.drain(func() {
		// Only the first call of done counts.
		timer := n.Env.After(patience, func() { done(errNoHandOver) })
		finish := func(err error) {
			s.claims.parting--
			timer.Stop()
			done(err)
		}
		n.Locks.Leave(func(tokensErr error) {
			if errors.Is(tokensErr, lock.ErrConflict) { // something in this daemon still relies on the lease
				finish(tokensErr)
				return
			}
			n.Lease.Leave(func(err error) { finish(errors.Join(tokensErr, err)) })
		})
	})
}
