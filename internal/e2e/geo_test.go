package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/geo"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/scenario"
)

// Slots are a matter of milliseconds, so this does not run beside other tests.
func TestFigureBroadcastByLocationInTheLab(t *testing.T) {
	mesh := labtest.StartScenario(t, scenario.New(), labtest.Set("nodes.count=30", "nodes.voter_count=0",
		"movement.model=grid", "movement.columns=10", "movement.spacing=60"))
	mesh.Formed()
	var streams []*client.Stream[client.Message]
	for i, xy := range mesh.Truth().Positions {
		n := mesh.Nodes[i]
		if err := n.Client.SetPosition(mesh.Context(), client.Position(mesh.World().Position.Place(xy[0], xy[1])), time.Hour); err != nil {
			t.Fatal(err)
		}
		mesh.Until("a clock bound within a slot", func() bool {
			now, err := n.Client.Time(mesh.Context())
			return err == nil && now.Synchronized && time.Duration(now.ErrorBoundNS) < geo.DefaultSlot
		})
		streams = append(streams, subscribeTo(t, mesh, n.Name, "news"))
	}
	for _, via := range []string{client.ViaDFS, client.ViaSF} {
		for _, sender := range []string{"n1", "n15", "n30"} {
			began := time.Now()
			mesh.CLI(sender, "publish", "news", via, "--via", via)
			for _, stream := range streams {
				if m := nextMessage(t, stream); m.From != sender || string(m.Data) != via {
					t.Fatalf("got %+v", m)
				}
			}
			t.Logf("%s from %s reached all 30 nodes in %v", via, sender, time.Since(began).Round(time.Millisecond))
		}
	}
	fallback := regexp.MustCompile(`(?m)^manetd_geo_fallbacks_total\S+ [^0].*`)
	for _, n := range mesh.Nodes {
		page, err := n.Client.Metrics(mesh.Context(), "")
		if err != nil || fallback.MatchString(page) || !strings.Contains(page, "manetd_geo_fallbacks_total") {
			t.Errorf("%s: %q, %v", n.Name, fallback.FindAllString(page, -1), err)
		}
	}
}

func TestLocationWorkloadsInTheLab(t *testing.T) {
	t.Parallel()
	mesh := labtest.StartScenario(t, scenario.New(), labtest.Set("nodes.count=8", "movement.model=chain", "position.unknown=n8",
		"settle=6s", "duration=4s", "grace=11s", "area.rate=3", "broadcast.rate=2", "broadcast.via=dfs"))
	r, err := mesh.Play(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	// The chain's nodes are over two cells apart, so every broadcast falls back.
	if r.Err() != nil || r.Figure("area", "share_reached") != 1 || r.Figure("area", "max_position_unknown_ms") == 0 ||
		r.Figure("broadcast", "share_reached") != 1 || r.Figure("via", "fallbacks") == 0 {
		t.Errorf("%v: %+v", r.Err(), r.Sections)
	}
}

func TestPublishByPlaceFromTheCommandLine(t *testing.T) {
	t.Parallel()
	places := map[string]string{"a": "-16.5,179.995", "b": "-16.5,179.9975", "c": "-16.5,-179.9999"}
	mesh := labtest.Start(t, "a-b b-c c-d", labtest.Each(func(n *lab.Node) { n.Daemon.Flags = []string{"--position=" + places[n.Name]} }))
	mesh.Formed()
	mesh.CLI("a", "publish", "zones", "closed", "--within", "-16.5,180,100", "--for", "10m")
	for node, want := range map[string]string{"c": "s left): closed\n", "d": "s left; position_unknown): closed\n"} {
		if got := mesh.CLI(node, "subscribe", "zones", "-c", "1"); !strings.HasPrefix(got, "a (within -16.5,180,100; ") || !strings.HasSuffix(got, want) {
			t.Errorf("%s printed %q", node, got)
		}
	}

	outside := subscribeTo(t, mesh, "b", "zones")
	mesh.CLI("d", "publish", "zones", "to all", "--via", "sf")
	if m := nextMessage(t, outside); string(m.Data) != "to all" {
		t.Errorf("b, which is outside, got %+v", m)
	}
	if page, _ := mesh.Client("d").Metrics(mesh.Context(), ""); !strings.Contains(page, `manetd_geo_fallbacks_total{reason="no_position"} 1`) {
		t.Error("d does not count its fallback")
	}
	if err := mesh.Client("b").SetPosition(mesh.Context(), client.Position{Lat: -16.5, Lon: -180}, 0); err != nil {
		t.Fatal(err)
	}
	if m := nextMessage(t, outside); string(m.Data) != "closed" || m.PositionUnknown || m.Within.Metres != 100 || m.RemainingMS == 0 {
		t.Errorf("b, which has entered, got %+v", m)
	}

	for args, cause := range map[string]string{
		"--within 95,0,10": "latitude 95 is out of range", "--within 1,2,0": "the radius is 0", "--via bfs": "use dfs or sf",
		"--for 1m": "give within", "--within 1,2,3 --for 25h": "at most 24h", "--within 1,2,3 --to b": "within",
	} {
		if r := mesh.Try("a", append([]string{"publish", "zones", "x"}, strings.Fields(args)...)...); r.Code == 0 || !strings.Contains(r.Stderr, cause) {
			t.Errorf("%s: %+v", args, r)
		}
	}
}

func TestBatteryAndPositionFromTheirSources(t *testing.T) {
	t.Parallel()
	class, err := filepath.Abs("testdata/power_supply")
	if err != nil {
		t.Fatal(err)
	}
	mesh := labtest.Start(t, "a-b", labtest.Each(func(n *lab.Node) {
		if n.Name == "a" {
			n.Daemon.Flags = []string{"--power-supply", class, "--position", "1.5, -2.5"}
		}
	}))
	mesh.Formed()
	shows := func(node string, args []string, texts ...string) {
		t.Helper()
		mesh.Eventually(func() error {
			got := mesh.CLI(node, args...)
			for _, text := range texts {
				if !strings.Contains(got, text) {
					return fmt.Errorf("%v lacks %q:\n%s", args, text, got)
				}
			}
			return nil
		})
	}
	status := []string{"status"}
	shows("a", status, "1.500000,-2.500000 (config)", "64 % (sysfs)")
	shows("b", []string{"query", "position", "--json"}, `{"lat":1.5,"lon":-2.5}`)

	a, ctx := mesh.Client("a"), mesh.Context()
	if a.SetBattery(ctx, client.Battery{Percent: 17}, 0) != nil || a.SetPosition(ctx, client.Position{Lat: 3, Lon: 4}, 3*time.Second) != nil {
		t.Fatal("a reading was refused")
	}
	shows("a", status, "3.000000,4.000000 (api)", "17 % (api)")
	shows("b", []string{"query", "battery", "--json"}, `"value":17`)
	shows("a", status, "(config)", "17 % (api)")
	if err := a.ClearBattery(ctx); err != nil {
		t.Fatal(err)
	}
	shows("a", status, "64 % (sysfs)")

	raw := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", a.Socket()) }}}
	for request, cause := range map[string]string{
		`position {"lat":1}`: "missing", `position {"lat":1,"lon":181}`: "longitude 181", `position null`: "missing",
		`battery {}`: "missing", `battery {"percent":101}`: "0 to 100", `battery?ttl=0s {"percent":1}`: "above zero",
	} {
		path, body, _ := strings.Cut(request, " ")
		put, _ := http.NewRequestWithContext(ctx, http.MethodPut, "http://manetd/v1/"+path, strings.NewReader(body))
		answer, err := raw.Do(put)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(answer.Body)
		if answer.Body.Close(); answer.StatusCode != http.StatusBadRequest || !strings.Contains(string(text), cause) {
			t.Errorf("%s: %s %s", request, answer.Status, text)
		}
	}
}

// nmea returns the sentences of a receiver that has a fix at 33.85 S, 151.2 E for a minute.
func nmea() (log []byte) {
	for second := range 60 {
		for _, format := range []string{
			"GPGGA,1200%02d,3351.000,S,15112.000,E,1,08,0.9,5.4,M,46.9,M,,",
			"GPRMC,1200%02d,A,3351.000,S,15112.000,E,0.0,0.0,010125,,",
		} {
			sentence, sum := fmt.Sprintf(format, second), byte(0)
			for _, b := range []byte(sentence) {
				sum ^= b
			}
			log = fmt.Appendf(log, "$%s*%02X\r\n", sentence, sum)
		}
	}
	return log
}

func TestPositionFromARealGPSD(t *testing.T) {
	t.Parallel()
	need.Program(t, "gpsd")
	gpsfake, log := need.Program(t, "gpsfake"), filepath.Join(t.TempDir(), "fix.nmea")
	if err := os.WriteFile(log, nmea(), 0o600); err != nil {
		t.Fatal(err)
	}
	mesh := labtest.Start(t, "a", labtest.Flags("--gpsd", "127.0.0.1:2947"))
	for range 2 {
		mesh.Until("doctor to miss gpsd", func() bool {
			return strings.Contains(mesh.Try("a", "doctor").Stdout, "gpsd does not report") && mesh.Status("a").Position == nil
		})
		// gpsd makes shared memory for time servers, which the host's must not see.
		fake := mesh.Spawn("a", "unshare", "--ipc", "env", "TMPDIR="+filepath.Dir(log), gpsfake, "--tcp", "--quiet", "--cycle", "0.1", "--port", "2947", log)
		mesh.Until("a fix", func() bool { return mesh.Status("a").Position != nil || fake.Ended() })
		if p := mesh.Status("a").Position; p == nil || p.Source != "gpsd" || p.Position != (client.Position{Lat: -33.85, Lon: 151.2}) {
			t.Fatalf("the position is %+v. gpsfake says: %s", p, fake.Stderr())
		}
		fake.Signal(syscall.SIGINT)
		fake.Wait()
	}
}
