package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/browser"
	"manetd/internal/testbed/labtest"
)

// serveMap runs 'manetd ui' beside the test, where its browser is, on a node's socket.
func serveMap(t *testing.T, socket string) (address string) {
	cmd := exec.Command(labtest.Binary(), "ui", "--socket", socket, "--port", "0", "--json")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGINT) // Wait tells if it has ended already
		if err := cmd.Wait(); err != nil {
			t.Errorf("manetd ui, after Ctrl-C: %v", err)
		}
	})
	var told struct{ URL string }
	if err := json.NewDecoder(out).Decode(&told); err != nil || !strings.HasPrefix(told.URL, "http://127.0.0.1:") {
		t.Fatalf("manetd ui listens at %q: %v", told.URL, err)
	}
	return told.URL
}

func TestLiveMapShowsTheRunningMesh(t *testing.T) {
	t.Parallel()
	const note = `<img src=x onerror=console.error(1)> & </script>`
	mesh := labtest.Start(t, "a-b b-c c-d e-f f-g g-h i-j j-k k-l a-e e-i b-f f-j c-g g-k d-h h-l")
	mesh.Ready()
	address := serveMap(t, mesh.Client("a").Socket())
	if err := mesh.Client("d").SetBattery(mesh.Context(), client.Battery{Percent: 12}, time.Hour); err != nil {
		t.Fatal(err)
	}
	if page, err := mesh.Client("a").Metrics(mesh.Context(), ""); err != nil || regexp.MustCompile(`air_bytes_total\{service="query"\} [1-9]`).MatchString(page) {
		t.Errorf("the mesh was asked before anybody looked, or %v", err)
	}

	tab := browser.Open(t, address)
	tab.Expect(".panel", "Nodes\t12\n", "Links\t17", "No locks")
	mesh.Spawn("l", "manetd", "lock", "door", "--note", note, "--", "sh", "-c", "echo inside; sleep 600").WaitOutput("inside")
	mesh.Spawn("c", "manetd", "lock", "door", "--", "true")
	tab.Expect(".locks", "Holds\tl for", note, "Waits\tc for")
	tab.ClickNode("d")
	tab.Expect(".details", "12 %", "Mesh time", "c ", "h ")
	tab.Screenshot("live-12")

	tab.ClickAlong("input[type=range]", 0.001)
	tab.Expect("body", "Paused", "No locks")
	mesh.Kill("i")
	tab.Click(".play")
	tab.Expect("body", "Live", "Nodes\t11\n", "Out of reach\ti", note)
}

func TestTopologyIsReplayedInTheSimulator(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c c-d b-d")
	mesh.Formed()
	mesh.Until("a knows all links", func() bool {
		found, err := mesh.Client("a").Topology(mesh.Context())
		return err == nil && len(found.Links) == 4
	})
	expectText(t, mesh.CLI("a", "topology"), "HEARS", "\nd ")
	for _, format := range []string{"netjson", "dot"} {
		path := filepath.Join(t.TempDir(), "mesh")
		if err := os.WriteFile(path, []byte(mesh.CLI("a", "topology", "--format", format)), 0o600); err != nil {
			t.Fatal(err)
		}
		expectText(t, mesh.CLI("a", "sim", "run", "--trace", path, "--duration", "5s", "--set", "movement.use_costs=true", "--json"),
			`"nodes":4`, `"violations":0`)
	}
}

func TestLabRunWritesAReport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.shell("manetd lab run --graph 'a-b b-c' --set settle=3s --duration 4s --set lock.rate=3 --report run.html")
	tab := browser.Open(t, "file://"+filepath.Join(u.tmp, "run.html"))
	tab.Expect("body", "3 nodes in the lab", "Wait for a lock", "Bytes on air", "neighbors")
	tab.Until("data.frames.some(f => f.tokens && f.states.includes('b'))")
	tab.Click(".forward")
	tab.Expect(".locks", "Holds")
	tab.Screenshot("report-lab")
}

func TestDemoLeavesAReport(t *testing.T) {
	t.Parallel()
	_, path, _ := strings.Cut(newUser(t).shell("manetd demo --sim"), "in a browser: ")
	tab := browser.Open(t, "file://"+strings.TrimSpace(path))
	tab.Expect("body", "12 nodes in the simulator", "No violation", "landing-pad")
	tab.Click(".faults a")
	tab.Expect(".locks", "Holds\tl slot 0", "Waits\ta since")
	tab.Expect(".summary", "1 down")
	tab.Screenshot("report-demo")
}
