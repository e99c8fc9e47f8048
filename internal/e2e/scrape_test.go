package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/scenario"
)

func TestOneNodeServesEveryNodesMetrics(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c", labtest.Flags("--metrics-listen", "127.0.0.1:9268"))
	mesh.Formed()
	get := func(path string) (int, string) {
		conn, err := mesh.Node("a").Dial(mesh.Context(), "tcp", "127.0.0.1:9268")
		succeed(t, err)
		return exchange(t, conn, http.MethodGet, path, "")
	}
	const target = `{"targets":["gateway:9268"],"labels":{"__param_node":"c","instance":"c"}}`
	listed := func() bool {
		_, targets := get("/metrics/targets")
		return strings.Contains(targets, target)
	}

	status, page := get("/metrics?node=c")
	if status != http.StatusOK || !strings.Contains(page, `manetd_build_info{name="c"`) || !strings.Contains(page, "# HELP manetd_members Nodes") || !listed() {
		t.Fatalf("listed: %v; got %d:\n%s", listed(), status, page)
	}
	checkPage(t, page)
	if status, _ := get("/v1/status"); status != http.StatusNotFound {
		t.Errorf("the API answers %d over TCP", status)
	}

	mesh.Kill("c")
	expectMembers(t, mesh, "a", 2)
	mesh.Restart("a")
	if status, _ := get("/metrics?node=c"); status == http.StatusOK || !listed() {
		t.Errorf("after c has gone and a has restarted: status %d, listed %v", status, listed())
	}
	mesh.CLI("a", "members", "forget", "c")
	succeed(t, mesh.Node("a").Stop())
	mesh.Restart("a")
	if listed() {
		t.Error("c is listed although it was forgotten")
	}
}

// BenchmarkScrapeOf40Nodes gives the bytes on air, radio retries included, that
// it takes to scrape every node once through one of them.
func BenchmarkScrapeOf40Nodes(b *testing.B) {
	var onAir atomic.Int64
	mesh := labtest.StartScenario(b, scenario.New(), labtest.Set("nodes.count=40"), func(_ *scenario.Scenario, c *lab.Config) {
		c.Tap = func(f lab.Frame) { onAir.Add(int64(len(f.Data))) }
	})
	mesh.Ready()
	gateway := mesh.Client("n1")
	members := mesh.Status("n1").Members
	const window = 10 * time.Second
	time.Sleep(window) // until hellos have slowed down
	onAir.Store(0)
	time.Sleep(window)
	idle := float64(onAir.Swap(0)) / window.Seconds()
	for b.Loop() {
		for _, m := range members {
			if _, err := gateway.Metrics(mesh.Context(), m.Name); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric((float64(onAir.Load())-idle*b.Elapsed().Seconds())/float64(b.N), "air-B/op")
	b.ReportMetric(idle, "idle-air-B/s")
}

// checkPage holds the metrics to Prometheus's conventions and to the manual.
func checkPage(t *testing.T, page string) {
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint finds %v, %v", problems, err)
	}
	files, err := filepath.Glob("../../docs/*.md")
	succeed(t, err)
	var manual strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		succeed(t, err)
		manual.Write(text)
	}
	for _, match := range regexp.MustCompile(`(?m)^# TYPE manetd_(\w+)`).FindAllStringSubmatch(page, -1) {
		if !regexp.MustCompile("`(manetd_)?" + match[1] + `\b`).MatchString(manual.String()) {
			t.Errorf("no page in docs describes manetd_%s", match[1])
		}
	}
}
