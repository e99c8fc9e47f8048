// Package config reads the daemon's settings and its keys. A setting is declared
// once, as a flag, and that makes it a key of the TOML file too.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"manetd/client"
	"manetd/internal/backbone"
	"manetd/internal/lease"
	"manetd/internal/proto"
)

// DefaultPort is the mesh's UDP port unless a setting says otherwise.
const DefaultPort = 6268

// Config holds every setting of a daemon.
type Config struct {
	Name          string
	Interfaces    []string
	Wired         []string
	KeyFile       string
	StateDir      string
	Socket        string
	SocketGroup   string
	Voters        []string
	Backbone      string
	IPv4          bool
	Group         string
	Port          uint16
	StationPort   uint16
	MetricsListen string
	ChronySocket  string
	ChronyAnyTime bool
	LogLevel      slog.Level
	LogFormat     string
	Device
}

// declare names each setting, with its default, its help and its check. Each
// also has an entry in configs/manetd.toml and in docs/configuration.md.
func (c *Config) declare(o *options) {
	o.StringVar(&c.Name, "name", "", "this node's `name`, in which {mac} stands for the radio's address (default: the host name)")
	o.check("name", func() error { return checkNodeName(c.Name) })

	o.StringSliceVar(&c.Interfaces, "interface", nil, "radio interface, as a `name` or a glob; repeatable")
	o.check("interface", func() error { return checkGlobs(c.Interfaces) })

	o.StringSliceVar(&c.Wired, "wired-interface", nil, "wired interface to other fixed nodes, as a `name` or a glob; repeatable")
	o.check("wired-interface", func() error { return checkGlobs(c.Wired) })

	o.StringVar(&c.KeyFile, "key-file", "", "`file` of mesh keys from 'manetd keygen' (default: the systemd credential "+KeyCredential+")")
	o.StringVar(&c.StateDir, "state-dir", "/var/lib/manetd", "`directory` for what must outlast a restart")
	o.check("state-dir", func() error { return checkNotEmpty(c.StateDir) })

	o.StringVar(&c.Socket, "socket", client.DefaultSocket, "`path` of the API's Unix socket")
	o.check("socket", func() error { return checkSocket(c.Socket) })

	o.StringVar(&c.SocketGroup, "socket-group", "", "`group` that may use the socket, besides its owner")

	o.StringSliceVar(&c.Voters, "voters", nil, "`names` of the nodes that found the lock service, the same on each")
	o.check("voters", func() error { return checkVoters(c.Voters) })

	o.StringVar(&c.Backbone, "backbone", backbone.MCDS, "who relays: `mcds` for the fewest nodes, or rcds to share the duty by battery")
	o.check("backbone", func() error {
		c.Backbone = strings.ToLower(c.Backbone)
		return backbone.Check(c.Backbone)
	})

	o.BoolVar(&c.IPv4, "ipv4", false, "use IPv4 instead of IPv6 link-local addresses")
	o.StringVar(&c.Group, "multicast-group", "", "multicast `address` (default "+groupIPv6+", or "+groupIPv4+" with --ipv4)")
	o.check("multicast-group", c.checkGroup)

	o.Uint16Var(&c.Port, "port", DefaultPort, "UDP `port`, the same on every node")
	o.check("port", c.checkPort)

	o.Uint16Var(&c.StationPort, "station-port", 6269, "TCP and UDP `port` on which nodes with a wired interface find each other")
	o.check("station-port", c.checkStationPort)

	o.StringVar(&c.MetricsListen, "metrics-listen", "", "TCP `address` that serves /metrics, such as :9268")
	o.check("metrics-listen", func() error { return checkListen(c.MetricsListen) })

	o.StringVar(&c.ChronySocket, "chrony-socket", "", "`path` of a chronyd's SOCK reference clock, to feed with mesh time while that is UTC")
	o.BoolVar(&c.ChronyAnyTime, "chrony-any-time", false, "feed chronyd even while mesh time is not UTC")
	o.check("chrony-socket", c.checkChrony)

	c.Device.declare(o)

	o.TextVar(&c.LogLevel, "log-level", slog.LevelInfo, "`level` of logging: debug, info, warn or error")
	o.StringVar(&c.LogFormat, "log-format", "text", "`format` of the log: text or json")
	o.check("log-format", func() error { return checkOneOf(&c.LogFormat, "text", "json") })
}

const (
	groupIPv6 = "ff12::6d61:6e65" // link scope, and of the kind that needs no assignment
	groupIPv4 = "239.255.62.68"
)

// Endpoint returns the multicast group and the port.
func (c *Config) Endpoint() netip.AddrPort {
	group := c.Group
	if group == "" && c.IPv4 {
		group = groupIPv4
	} else if group == "" {
		group = groupIPv6
	}
	return netip.AddrPortFrom(netip.MustParseAddr(group), c.Port)
}

func (c *Config) checkGroup() error {
	if c.Group == "" {
		return nil
	}
	group, err := netip.ParseAddr(c.Group)
	if c.IPv4 && (err != nil || !group.Is4() || !group.IsMulticast()) {
		return fmt.Errorf("%q is not an IPv4 multicast address: use one like %s", c.Group, groupIPv4)
	}
	if !c.IPv4 && (err != nil || group.Unmap().Is4() || group.Zone() != "" || !group.IsLinkLocalMulticast()) {
		return fmt.Errorf("%q is not an IPv6 multicast address of link scope: use one like %s, or set ipv4", c.Group, groupIPv6)
	}
	return nil
}

func (c *Config) checkPort() error {
	if c.Port == 0 {
		return errors.New("0 is not a port that others can find: use 1 to 65535")
	}
	return nil
}

func (c *Config) checkStationPort() error {
	if len(c.Wired) > 0 && (c.StationPort == 0 || c.StationPort == c.Port) {
		return fmt.Errorf("%d cannot be the stations' port: use one from 1 to 65535 that is not the mesh's port", c.StationPort)
	}
	return nil
}

// MACPlaceholder in a node's name stands for the address of its radio.
const MACPlaceholder = "{mac}"

func checkNodeName(name string) error {
	if name == "" {
		return nil
	}
	return proto.CheckName("node", strings.ReplaceAll(name, MACPlaceholder, "001122334455"))
}

func checkGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.ContainsAny(glob, " \t/") {
			return fmt.Errorf("%q is neither an interface's name nor a glob: write it like wlan0 or wl*", glob)
		}
	}
	return nil
}

func checkNotEmpty(value string) error {
	if value == "" {
		return errors.New("is empty: give a path, or leave it out for the default")
	}
	return nil
}

// maxSocketPath is the kernel's limit.
const maxSocketPath = 107

func checkSocket(socket string) error {
	if len(socket) > maxSocketPath {
		return fmt.Errorf("the path is %d bytes long, and a socket's can be at most %d: use a shorter one", len(socket), maxSocketPath)
	}
	if strings.HasPrefix(socket, "@") {
		return errors.New("an abstract socket would be open to every user: use a path")
	}
	return checkNotEmpty(socket)
}

func (c *Config) checkChrony() error {
	if c.ChronySocket != "" {
		return checkSocket(c.ChronySocket)
	}
	if c.ChronyAnyTime {
		return errors.New("is not set, so chrony-any-time has nothing to feed: give the path from chrony's 'refclock SOCK' line")
	}
	return nil
}

func checkVoters(voters []string) error {
	if len(voters) > lease.MaxVoters {
		return fmt.Errorf("%d voters are listed, over the limit of %d: list 3 or 5 nodes that stay powered", len(voters), lease.MaxVoters)
	}
	for i, voter := range voters {
		if err := proto.CheckName("voter", voter); err != nil {
			return err
		}
		if slices.Contains(voters[:i], voter) {
			return fmt.Errorf("%s is listed twice: list each voter once", voter)
		}
	}
	return nil
}

func checkListen(address string) error {
	if address == "" {
		return nil
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = netip.ParseAddrPort("0.0.0.0:" + port)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address with a port: write it like 127.0.0.1:9268, or :9268 for all addresses", address)
	}
	return nil
}

// checkOneOf also puts the value in lower case.
func checkOneOf(value *string, choices ...string) error {
	*value = strings.ToLower(*value)
	if !slices.Contains(choices, *value) {
		return fmt.Errorf("%q is not known: use %s", *value, strings.Join(choices, " or "))
	}
	return nil
}
