package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"manetd/internal/testbed/labtest"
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
