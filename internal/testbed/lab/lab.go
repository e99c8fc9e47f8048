// Package lab runs real daemons, each in a network namespace of its own, and
// carries their frames through the radio model in real time. It works only
// inside a sandbox, so it needs no root and cannot touch the host's network.
//
//	 node a          hub           node b
//	wlan0 ---veth--- radio ---veth--- wlan0
//	 eth0 ---veth--- model ---veth--- eth0     (wired nodes only)
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"manetd/internal/config"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/sandbox"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// MaxNodes is the most that a lab runs. Each daemon takes about 20 MiB.
const MaxNodes = 250

// Config describes a lab. Only World is needed.
type Config struct {
	World  *scenario.World
	Binary string // of manetd; by default this program
	Dir    string // an empty directory for sockets, keys and state; by default one in the sandbox
	Logs   string // a directory for the daemons' logs; by default Dir
	Pcap   string // a file for every frame, with the key beside it; by default none
	MTU    int    // of every interface; by default 1500

	// Each is called for every node before its daemon first starts, and may change n.Daemon.
	Each func(n *Node)
	// Tap sees every try of every frame. It holds up the radio, so it must be
	// quick, and must not call the lab.
	Tap func(Frame)
	// Wrap gives Play a driver of its own, so that the workloads can meet other software than manetd.
	Wrap func(*Driver) workload.Driver
}

// Lab is a running mesh. Its methods are safe for use by several goroutines.
type Lab struct {
	Nodes []*Node // in the world's order

	cfg Config
	hub *namespace
	air *air

	capture *capture // or nil

	replaced []radio.Link // what Heal puts back; guarded by the air
}

// Start makes the network and starts the daemons. It does not wait for them.
func Start(cfg Config) (*Lab, error) {
	if sandbox.Scratch() == "" {
		return nil, errors.New("a lab runs only inside a sandbox")
	}
	if n := len(cfg.World.Nodes); n > MaxNodes {
		return nil, fmt.Errorf("%d nodes are over the lab's limit of %d: use fewer, or 'manetd sim run'", n, MaxNodes)
	}
	l := &Lab{cfg: cfg}
	for _, step := range []func() error{l.makeDirs, l.makeNetwork, l.startDaemons} {
		if err := step(); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (l *Lab) makeDirs() (err error) {
	c := &l.cfg
	if c.Binary == "" {
		if c.Binary, err = os.Executable(); err != nil {
			return err
		}
	}
	if c.Dir == "" {
		if c.Dir, err = os.MkdirTemp(sandbox.Scratch(), ""); err != nil {
			return err
		}
	}
	if c.Logs, err = filepath.Abs(cmp.Or(c.Logs, c.Dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Logs, 0o755); err != nil {
		return fmt.Errorf("make the directory for logs: %w", err)
	}
	bin := filepath.Join(c.Dir, "bin")
	return errors.Join(os.Mkdir(bin, 0o700), os.Symlink(c.Binary, filepath.Join(bin, "manetd")))
}

func (l *Lab) makeNetwork() (err error) {
	// Without IPv6 and addresses, the hub's own kernel sends nothing.
	if l.hub, err = newNamespace(map[string]string{"ipv6/conf/default/disable_ipv6": "1"}); err != nil {
		return err
	}
	if l.air, err = newAir(l.cfg.World, l.tap); err != nil {
		return err
	}
	key := config.NewKey()
	for i := range l.cfg.World.Nodes {
		n := l.newNode(i)
		l.Nodes = append(l.Nodes, n)
		if err := n.build(key); err != nil {
			return err
		}
	}
	if l.cfg.Pcap != "" {
		if l.capture, err = startCapture(l.cfg.Pcap, key); err != nil {
			return err
		}
	}
	l.air.start()
	return nil
}

func (l *Lab) startDaemons() error {
	for _, n := range l.Nodes {
		if l.cfg.Each != nil {
			l.cfg.Each(n)
		}
	}
	for _, n := range l.Nodes {
		if !n.Daemon.Later {
			if err := n.Restart(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close kills every process in the nodes and removes the network.
func (l *Lab) Close() {
	var inodes []uint64
	for _, n := range l.Nodes {
		n.Kill()
		if n.ns != nil {
			inodes = append(inodes, n.ns.inode)
		}
	}
	killResidents(inodes)
	if l.air != nil {
		l.air.close()
	}
	l.capture.close()
	for _, n := range l.Nodes {
		n.dismantle()
	}
	l.hub.close()
}

// World returns what the lab was built from.
func (l *Lab) World() *scenario.World { return l.cfg.World }

// Now returns the time since the radio started.
func (l *Lab) Now() time.Duration { return l.air.now() }

// Find returns the node of a name.
func (l *Lab) Find(name string) (*Node, error) {
	var names []string
	for _, n := range l.Nodes {
		names = append(names, n.Name)
	}
	i, err := indexOf(names, name)
	if err != nil {
		return nil, err
	}
	return l.Nodes[i], nil
}

func indexOf(names []string, name string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	const mostListed = 12
	if len(names) > mostListed {
		names = append(names[:mostListed:mostListed], "…")
	}
	return 0, fmt.Errorf("the lab has no node %q: use one of %s", name, strings.Join(names, ", "))
}

// Err tells of the first node whose daemon ended without being asked to, or of a
// capture that lacks frames.
func (l *Lab) Err() error {
	for _, n := range l.Nodes {
		if err := n.Err(); err != nil {
			return err
		}
	}
	return l.capture.err()
}

// Unformed returns nil once every running daemon lists as many members as it
// can reach, and otherwise says who does not.
func (l *Lab) Unformed(ctx context.Context) error { return l.unready(ctx, false) }

// Unready is Unformed, but also wants locks wherever a majority of the voters is in reach.
func (l *Lab) Unready(ctx context.Context) error { return l.unready(ctx, true) }

func (l *Lab) unready(ctx context.Context, locks bool) error {
	for _, part := range l.Truth().Parts() {
		voters := 0
		for _, i := range part {
			if l.cfg.World.Nodes[i].Voter {
				voters++
			}
		}
		for _, i := range part {
			n := l.Nodes[i]
			status, err := n.Client.Status(ctx)
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", n.Name, err)
			case len(status.Members) != len(part):
				return fmt.Errorf("%s lists %d members, and can reach %d", n.Name, len(status.Members), len(part))
			case locks && !status.LocksReady && 2*voters > len(l.cfg.World.Voters):
				return fmt.Errorf("%s takes no locks", n.Name)
			}
		}
	}
	return nil
}
