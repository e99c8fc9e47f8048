package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"manetd/client"
	"manetd/internal/hostclock"
)

// Node is one host of the lab: a network namespace, a small disk and a daemon.
type Node struct {
	Index int
	Name  string
	Wired bool
	// Daemon says how the daemon is started. A change takes effect at Restart.
	Daemon Daemon
	Client *client.Client

	Socket, KeyFile, LogFile string
	StateDir                 string // a tmpfs of its own, so a test can fill it

	lab *Lab
	ns  *namespace

	mu      sync.Mutex
	process *process // the latest
	err     error    // of the first daemon that ended unasked
}

const diskSize = "64m"

func (l *Lab) newNode(index int) *Node {
	w := l.cfg.World
	settings := w.Nodes[index]
	base := filepath.Join(l.cfg.Dir, settings.Name)
	return &Node{
		Index: index, Name: settings.Name, Wired: settings.Wired, lab: l,
		Socket: base + ".sock", KeyFile: base + ".key", StateDir: base + ".state",
		LogFile: filepath.Join(l.cfg.Logs, settings.Name+".log"),
		Client:  client.New(base + ".sock"),
		Daemon: Daemon{
			Binary: l.cfg.Binary, Name: settings.Name, Voters: w.Voters, Backbone: w.Scenario.Nodes.Backbone,
			Skew: hostclock.Skew{Offset: settings.Offset, PPM: settings.DriftPPM},
		},
	}
}

func (n *Node) build(key string) (err error) {
	if err := n.SetKeys(key); err != nil {
		return err
	}
	if err := os.WriteFile(n.LogFile, nil, 0o644); err != nil {
		return fmt.Errorf("make a log: %w", err)
	}
	if err := n.mountDisk(); err != nil {
		return err
	}
	// Addresses are usable at once, and no router is looked for.
	n.ns, err = newNamespace(map[string]string{"ipv6/conf/default/accept_dad": "0", "ipv6/conf/default/router_solicitations": "0"})
	if err == nil {
		err = n.lab.plug(n, RadioInterface, radioNet)
	}
	if err == nil && n.Wired {
		err = n.lab.plug(n, WiredInterface, wiredNet)
	}
	return err
}

func (n *Node) mountDisk() error {
	if err := os.MkdirAll(n.StateDir, 0o700); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", n.StateDir, "tmpfs", 0, "mode=0700,size="+diskSize); err != nil {
		return fmt.Errorf("mount the disk of %s: %w", n.Name, err)
	}
	return nil
}

// Wipe kills the daemon and gives the node an empty disk.
func (n *Node) Wipe() error {
	n.Kill()
	if err := unix.Unmount(n.StateDir, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount the disk of %s: %w", n.Name, err)
	}
	return n.mountDisk()
}

func (n *Node) dismantle() {
	n.Client.Close()
	n.ns.close()
	_ = unix.Unmount(n.StateDir, unix.MNT_DETACH) // not mounted if the lab failed to start
}

// SetKeys rewrites the node's key file. The daemon reads it at SIGHUP or Restart.
func (n *Node) SetKeys(keys ...string) error {
	return os.WriteFile(n.KeyFile, []byte(strings.Join(keys, "\n")+"\n"), 0o600)
}

// RadioIP returns the IPv4 address of wlan0, which only neighbours can reach.
func (n *Node) RadioIP() netip.Addr { return ipOf(radioNet, n.Index) }

// WiredIP returns the IPv4 address of eth0, if the node has one.
func (n *Node) WiredIP() netip.Addr { return ipOf(wiredNet, n.Index) }

// Do runs f in the node's network namespace. Sockets that f opens stay in it.
// Goroutines that f starts do not.
func (n *Node) Do(f func() error) error { return n.ns.do(f) }

// Dial connects from inside the node. The address must not need looking up.
func (n *Node) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Command prepares a program for Start, with MANETD_SOCKET set and manetd on its PATH.
func (n *Node) Command(program string, args ...string) *exec.Cmd {
	if program == "manetd" {
		program = n.Daemon.Binary
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), environment(n.lab.cfg.Dir, n.Name)...)
	return cmd
}

// Start starts a program in the node, as root of the node's network.
func (n *Node) Start(cmd *exec.Cmd) error { return n.Do(cmd.Start) }

// environment is what a program in a node needs to find its daemon.
func environment(dir, node string) []string {
	return []string{
		"MANETD_SOCKET=" + filepath.Join(dir, node+".sock"),
		"MANETD_LAB_NODE=" + node,
		"PATH=" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"),
	}
}
