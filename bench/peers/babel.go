package peers

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"manetd/bench/await"
	"manetd/internal/testbed/lab"
)

// babelConfig notices a broken link in under a second: "wired" is the
// two-out-of-three test. With the stock hellos, etcd hardly works on moving nodes.
const babelConfig = `interface ` + lab.RadioInterface + ` type wired split-horizon false hello-interval 0.25
smoothing-half-life 0
redistribute local ip %s/32 allow
redistribute local deny
`

func (h *host) startBabel() error {
	config := h.path("babeld.conf")
	if err := errors.Join(os.WriteFile(config, fmt.Appendf(nil, babelConfig, h.RadioIP()), 0o600), h.Do(h.becomeRouter)); err != nil {
		return err
	}
	if err := h.daemon("sbin/babeld", "-c", config, "-I", "", "-S", h.path("babeld.state")); err != nil {
		return err
	}
	return await.Ready(h.ctx, func(context.Context) error { return h.Do(h.lackingRoutes) })
}

// becomeRouter narrows the lab's address to one host, so that every route is babeld's.
func (h *host) becomeRouter() error {
	link, err := netlink.LinkByName(lab.RadioInterface)
	if err != nil {
		return err
	}
	addresses, err := netlink.AddrList(link, netlink.FAMILY_V4)
	if err != nil {
		return err
	}
	set := func(key, value string) error { return os.WriteFile("/proc/sys/net/ipv4/"+key, []byte(value), 0) }
	// TCP should resume soon after a route is repaired. Kernels before 6.15 lack this cap.
	_ = set("tcp_rto_max_ms", "1000")
	return errors.Join(
		set("tcp_thin_linear_timeouts", "1"),
		set("conf/all/send_redirects", "0"),
		set("conf/"+lab.RadioInterface+"/send_redirects", "0"),
		netlink.AddrDel(link, &addresses[0]),
		netlink.AddrAdd(link, &netlink.Addr{IPNet: netlink.NewIPNet(addresses[0].IP)}),
	)
}

func (h *host) lackingRoutes() error {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Type: unix.RTN_UNICAST}, netlink.RT_FILTER_TYPE)
	if others := len(h.stack.hosts) - 1; err == nil && len(routes) < others {
		return fmt.Errorf("babeld on %s has %d of %d routes", h.Name, len(routes), others)
	}
	return err
}
