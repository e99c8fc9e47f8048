package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"manetd/client"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

const prometheusDir = "../../configs/prometheus"

// exercise gives every service something to show on the dashboard.
func exercise(mesh *labtest.Mesh) {
	mesh.CLI("a", "lock", "door", "--", "true") // so that the token moves
	mesh.CLI("c", "lock", "door", "--", "true")
	mesh.CLI("c", "publish", "news", "hello")
	mesh.CLI("c", "query", "version")
	_ = mesh.Client("c").SetBattery(mesh.Context(), client.Battery{Percent: 50}, 0) // a failure shows as a panel without data
}

func TestPrometheusFillsTheDashboardThroughOneNode(t *testing.T) {
	t.Parallel()
	promtool := need.Program(t, "promtool")
	mesh := labtest.Start(t, "a-b b-c", labtest.Each(func(n *lab.Node) {
		switch n.Name {
		case "a":
			n.Daemon.Flags = []string{"--metrics-listen", "127.0.0.1:9268"}
		case "c":
			n.Daemon.Flags = []string{"--interface", "unplugged0"} // a problem to show
		}
	}))
	mesh.Ready()
	server := startPrometheus(t, mesh, "a")
	mesh.Eventually(func() error { return server.hasData(`count(up == 1) == 3`) })
	mesh.Eventually(func() error { return server.hasData(`manetd_build_info{instance="c", name="c"}`) })

	queries := dashboardQueries(t)
	for _, query := range queries {
		mesh.Eventually(func() error {
			err := server.hasData(query)
			if err != nil {
				exercise(mesh)
			}
			return err
		})
	}
	t.Logf("%d queries return data", len(queries))
	if server.hasData(`sum(rate(manetd_misspelt_total[1m]))`) == nil || server.hasData(`vector(0) / 0`) == nil {
		t.Error("a query without data passed")
	}

	rules, err := os.ReadFile(filepath.Join(prometheusDir, "alerts.yml"))
	succeed(t, err)
	for _, metric := range regexp.MustCompile(`\b(manetd|process)_\w+`).FindAllString(string(rules), -1) {
		succeed(t, server.hasData(metric))
	}
	for _, node := range []string{"a", "c"} {
		page, err := mesh.Client("a").Metrics(mesh.Context(), node)
		succeed(t, err)
		lint := exec.Command(promtool, "check", "metrics")
		lint.Stdin = strings.NewReader(page)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("promtool on the metrics of %s: %v\n%s", node, err, out)
		}
	}

	mesh.Kill("c")
	mesh.Eventually(func() error { return server.hasData(`ALERTS{alertname="ManetdNodeGone", instance="c"}`) })
}

func TestAlertRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	promtool := need.Program(t, "promtool")
	for _, args := range [][]string{{"check", "config", "prometheus.yml"}, {"test", "rules", "alerts_test.yml"}} {
		cmd := exec.Command(promtool, args...)
		cmd.Dir = prometheusDir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

// dashboardQueries returns the query of every panel, with the variables filled in as Grafana would.
func dashboardQueries(t *testing.T) (queries []string) {
	text, err := os.ReadFile("../../configs/grafana/manetd.json")
	succeed(t, err)
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr string }
		}
	}
	succeed(t, json.Unmarshal(text, &dashboard))
	variables := strings.NewReplacer("$job", "manetd", "$node", ".*", "$__rate_interval", "4m")
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

// prometheus is a client of a server that runs inside a node.
type prometheus struct{ http.Client }

// startPrometheus runs the configuration in configs, with seconds for its minutes.
func startPrometheus(t *testing.T, mesh *labtest.Mesh, node string) *prometheus {
	dir := t.TempDir()
	succeed(t, os.CopyFS(dir, os.DirFS(prometheusDir)))
	file := filepath.Join(dir, "prometheus.yml")
	config, err := os.ReadFile(file)
	succeed(t, err)
	succeed(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(config), "_interval: 1m", "_interval: 1s")), 0o600))
	const address = "127.0.0.1:9090"
	server := mesh.Spawn(node, need.Program(t, "prometheus"), "--config.file", file, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)
	server.WaitOutput("Server is ready")
	t.Cleanup(func() { // before its directory goes
		_ = server.Cmd.Process.Kill()
		server.Wait()
	})
	return &prometheus{http.Client{Timeout: labtest.Patience, Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return mesh.Node(node).Dial(ctx, network, address)
		},
	}}}
}

// hasData returns nil if the query gives at least one number.
func (p *prometheus) hasData(query string) error {
	response, err := p.PostForm("http://prometheus/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	for _, series := range answer.Data.Result {
		if string(series.Value[1]) != `"NaN"` {
			return nil
		}
	}
	return fmt.Errorf("no data for %s %s", query, answer.Error)
}
