package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/scenario"
)

func expectMembers(t *testing.T, mesh *labtest.Mesh, node string, count int) {
	t.Helper()
	mesh.Until(fmt.Sprintf("%s lists %d members", node, count), func() bool { return len(mesh.Status(node).Members) == count })
}

func TestLabFaultsReachTheDaemons(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c")
	mesh.Formed()
	if near := mesh.Status("a").Neighbors; len(near) != 1 || near[0].Name != "b" {
		t.Fatalf("a has the neighbours %+v, not b alone", near)
	}
	mesh.CLI("a", "ping", "c")

	for _, fault := range []struct{ do, undo func() }{
		{func() { mesh.Cut("b", "c") }, mesh.Heal},
		{func() { mesh.Freeze("c") }, func() { mesh.Thaw("c") }},
		{func() { mesh.Kill("c") }, func() { mesh.Restart("c") }},
	} {
		fault.do()
		expectMembers(t, mesh, "a", 2)
		fault.undo()
		expectMembers(t, mesh, "a", 3)
	}
}

func TestLabDaemonsHaveNoPrivilege(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b")
	mesh.Formed()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", mesh.Node("a").PID()))
	if onlyFiles := "CapEff:\t0000000000000002"; err != nil || !strings.Contains(string(status), onlyFiles) {
		t.Errorf("want %q in the daemon's status, got %s, %v", onlyFiles, status, err)
	}
}

func TestLabNoticesADaemonThatDies(t *testing.T) {
	t.Parallel()
	labtest.NeedSandbox(t)
	w, err := scenario.FromGraph("a-b").Build()
	if err != nil {
		t.Fatal(err)
	}
	l, err := lab.Start(lab.Config{World: w, Binary: labtest.Binary(), Each: func(n *lab.Node) { n.Daemon.Flags = []string{"--no-such-flag"} }})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if _, err := l.Play(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want the daemon's own complaint", err)
	}
}

// The two stations are out of each other's range, so only the wire joins them.
func TestLabWiresCarryIPAndTheMesh(t *testing.T) {
	t.Parallel()
	const delay = 30 * time.Millisecond
	var wiredFrames atomic.Int64
	mesh := labtest.Start(t, "a-s1 s2-b", func(s *scenario.Scenario, c *lab.Config) {
		s.Wired = []scenario.Wired{{Nodes: scenario.Names{"s1", "s2"}, Delay: delay}}
		c.Tap = func(f lab.Frame) {
			if f.Wired {
				wiredFrames.Add(1)
			}
		}
	})
	mesh.Formed()
	mesh.CLI("a", "ping", "b")

	var listener net.Listener
	err := mesh.Node("s2").Do(func() (err error) {
		listener, err = net.Listen("tcp", mesh.Node("s2").WiredIP().String()+":7000")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	payload := strings.Repeat("wire", 10_000)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, payload) // the reader checks
			conn.Close()
		}
	}()
	began := time.Now()
	conn, err := mesh.Node("s1").Dial(mesh.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if took := time.Since(began); took < 2*delay {
		t.Errorf("a handshake took %v over a wire with a delay of %v", took, delay)
	}
	if got, err := io.ReadAll(conn); err != nil || string(got) != payload {
		t.Errorf("read %d of %d bytes: %v", len(got), len(payload), err)
	}
	if least := int64(len(payload) / 1500); wiredFrames.Load() < least {
		t.Errorf("the tap saw %d wired frames, under the %d of the payload alone", wiredFrames.Load(), least)
	}
}
