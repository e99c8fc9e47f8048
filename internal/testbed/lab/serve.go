package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// Action is something that can be asked of a lab that stays up.
type Action string

// The actions. All but Stop are answered with the lab's Status.
const (
	Look      Action = "status"
	Peek      Action = "peek" // like Look, but leaves the daemons alone and Unready empty
	Cut       Action = "cut"
	Join      Action = "join"
	Partition Action = "partition"
	Heal      Action = "heal"
	Kill      Action = "kill"
	Restart   Action = "restart"
	Freeze    Action = "freeze"
	Thaw      Action = "thaw"
	Stop      Action = "down"
)

// Request is the one line that a client sends on the control socket.
type Request struct {
	Action Action
	Nodes  []string
	OneWay bool           // Cut and Join: only from the first node to the second
	Wipe   bool           // Restart: with an empty disk
	Loss   *float64       // Join
	Delay  *time.Duration // Join
}

type response struct {
	Status Status
	Error  string
}

// Status describes a lab that stays up.
type Status struct {
	UptimeS float64      `json:"uptime_s"`
	Unready string       `json:"unready,omitempty"` // why the mesh does not serve
	Failure string       `json:"failure,omitempty"` // of the first node whose daemon ended by itself
	Nodes   []NodeStatus `json:"nodes"`
}

// NodeStatus is the truth about one node, whatever its daemon believes.
type NodeStatus struct {
	Name    string   `json:"name"`
	State   State    `json:"state"`
	Voter   bool     `json:"voter"`
	Address string   `json:"address"`
	Links   []string `json:"links"` // two-way
	Socket  string   `json:"socket"`
	Log     string   `json:"log"`
	NetnsFD int      `json:"netns_fd"` // in the process that serves the control socket
}

// Serve runs a lab in the home's directory, plays the world's faults but not its
// workloads, and obeys the control socket until it says Stop or the context ends.
func (h Home) Serve(ctx context.Context, cfg Config) error {
	claim, err := h.claim()
	if err != nil {
		return err
	}
	defer claim.Close()
	defer os.RemoveAll(h.Dir)
	cfg.Dir = h.Dir
	l, err := Start(cfg)
	if err != nil {
		return err
	}
	defer l.Close()
	listener, err := net.Listen("unix", h.control())
	if err != nil {
		return err
	}
	defer listener.Close()
	err = l.Drive(ctx, func(d *Driver, done func()) {
		for _, e := range cfg.World.Events {
			d.After(e.At-d.Now(), func() { d.Apply(e) })
		}
		workload.SupplyPositions(d, cfg.World, workload.Forever(d))
		workload.DrainBatteries(d, cfg.World, workload.Forever(d), func(node int) { l.Nodes[node].Kill() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go d.attend(conn, done)
			}
		}()
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// claim locks the directory, and clears out what a lab that was killed left there.
func (h Home) claim() (*os.File, error) {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(h.Dir)
	if err != nil {
		return nil, err
	}
	if unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		dir.Close()
		return nil, h.ErrUp()
	}
	left, err := dir.Readdirnames(0)
	for _, name := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(h.Dir, name)))
	}
	return dir, err
}

func (d *Driver) attend(conn net.Conn, stop func()) {
	const longestRequest = 1 << 16
	var r Request
	err := json.NewDecoder(io.LimitReader(conn, longestRequest)).Decode(&r)
	if err == nil && r.Action == Stop {
		d.post(d.ctx, stop)
		// The client waits for the connection to close, which it does as we exit.
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	defer conn.Close()
	if err == nil {
		// On the loop, a request takes its turn with the scenario's faults.
		result := make(chan error, 1)
		d.post(d.ctx, func() { result <- d.lab.obey(r) })
		select {
		case err = <-result:
		case <-d.ctx.Done():
			return
		}
	}
	answer := response{Status: d.lab.status(d.ctx, r.Action == Look)}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(answer) // the client may have gone
}

func (l *Lab) obey(r Request) (err error) {
	nodes := make([]*Node, len(r.Nodes))
	for i, name := range r.Nodes {
		if nodes[i], err = l.Find(name); err != nil {
			return err
		}
	}
	switch r.Action {
	case Cut, Join:
		if len(nodes) != 2 || nodes[0] == nodes[1] {
			return errors.New("a link joins two different nodes: name both")
		}
		link := radio.Link{State: radio.Up, Loss: r.Loss, Delay: r.Delay}
		if r.Action == Cut {
			link.State = radio.Down
		}
		l.SetLink(nodes[0], nodes[1], link, !r.OneWay)
	case Partition:
		l.Partition(nodes...)
	case Heal:
		l.Heal()
	case Kill, Restart, Freeze, Thaw:
		kind := map[Action]scenario.EventKind{Kill: scenario.Crash, Restart: scenario.Restart, Freeze: scenario.Freeze, Thaw: scenario.Thaw}[r.Action]
		for _, n := range nodes {
			err = errors.Join(err, l.Apply(scenario.Event{Kind: kind, Node: n.Index, Wipe: r.Wipe}))
		}
	case Look, Peek, Stop:
	default:
		err = fmt.Errorf("this lab does not know %q: take it down and bring it up with this manetd", r.Action)
	}
	return err
}

// status asks the daemons whether they are ready only if told to.
func (l *Lab) status(ctx context.Context, askDaemons bool) Status {
	s := Status{UptimeS: l.Now().Round(time.Millisecond).Seconds()}
	var links radio.Graph
	l.Radio(func(m *radio.Medium, now time.Duration) { links = m.Graph(now) })
	for i, n := range l.Nodes {
		node := NodeStatus{
			Name: n.Name, State: n.State(), Voter: l.World().Nodes[i].Voter, Address: n.RadioIP().String(),
			Links: []string{}, Socket: n.Socket, Log: n.LogFile, NetnsFD: int(n.ns.handle),
		}
		for _, other := range links[i] {
			node.Links = append(node.Links, l.Nodes[other].Name)
		}
		s.Nodes = append(s.Nodes, node)
	}
	if err := l.Err(); err != nil {
		s.Failure = err.Error()
	}
	if askDaemons {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if err := l.Unready(ctx); err != nil {
			s.Unready = err.Error()
		}
	}
	return s
}
