package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/query"
	"manetd/internal/testbed/sim/simtest"
)

// The node's time stands still, so a request that waited for anything would never end.
func TestRequestsPastALimitAreRefusedAtOnceAndToldIt(t *testing.T) {
	net := simtest.New(t, "a")
	do := func(f func(*node.Node)) { net.Do("a", f) }
	socket, _ := (&Server{Do: do, Metrics: metrics.New(do)}).Handlers()
	request := func(line, body string) string {
		method, target, _ := strings.Cut(line, " ")
		answer := httptest.NewRecorder()
		socket.ServeHTTP(answer, httptest.NewRequest(method, "/v1/"+target, strings.NewReader(body)))
		return fmt.Sprint(answer.Code, " ", answer.Body)
	}
	x := func(n int) string { return strings.Repeat("x", n) }
	keys := func(count, length int) string {
		list := make([]string, count)
		for i := range list {
			list[i] = fmt.Sprintf(`"k%0*d"`, length-1, i)
		}
		return `{"keys": [` + strings.Join(list, ",") + "]}"
	}
	for i := range query.MaxValues {
		if got := request(fmt.Sprint("PUT values/k", i), `"`+x(query.MaxValue-2)+`"`); !strings.HasPrefix(got, "200") {
			t.Fatalf("within the limits: %s", got)
		}
	}
	for _, c := range []struct {
		line, body string
		status     int
		limit      string
	}{
		{"POST topics/" + x(65), "", 400, "64"},
		{"POST topics/t", x(65537), 413, "65536"},
		{"POST topics/t?ordered", x(65537), 413, "65536"},
		{"POST topics/t?via=dfs", x(65537), 413, "65536"},
		{"POST topics/t?to=b&timeout=601s", "", 400, "10m"},
		{"POST topics/t?within=1,1,20016001", "", 400, "20016"},
		{"POST topics/t?within=1,1,1&for=25h", "", 400, "24h"},
		{"PUT position?ttl=25h", `{"lat": 1, "lon": 1}`, 400, "24h"},
		{"PUT battery", strings.Repeat(" ", 65537), 413, "65536"},
		{"PUT values/k0", `"` + x(4095) + `"`, 413, "4096"},
		{"PUT values/k0", strings.Repeat("[", 33) + strings.Repeat("]", 33), 400, "32"},
		{"PUT values/k0?ttl=8761h", "1", 400, "8760h"},
		{"PUT values/one-more", "1", 409, "256"},
		{"POST queries", keys(17, 3), 400, "16"},
		{"POST queries", keys(16, 64), 400, "900"},
		{"POST queries", `{"key": "k", "where": "` + x(513) + `"}`, 400, "512"},
		{"POST queries", `{"key": "k", "hops": 251}`, 400, "250"},
		{"POST queries", `{"key": "k", "timeout_ms": 600001}`, 400, "10m"},
		{"POST locks/" + x(65), "", 400, "64"},
		{"POST locks/l?slots=65", "", 400, "64"},
		{"POST locks/l?priority=10", "", 400, "9"},
		{"POST locks/l?timeout=8761h", "", 400, "8760h"},
	} {
		if got := request(c.line, c.body); !strings.HasPrefix(got, fmt.Sprint(c.status)) || !strings.Contains(got[3:], c.limit) {
			t.Errorf("%.50s %.20s: got %.200s, want %d and the limit of %s", c.line, c.body, got, c.status, c.limit)
		}
	}
}

func TestOpenRequestsAreLimited(t *testing.T) {
	mux, open := http.NewServeMux(), 0
	limited, last := complete(mux), httptest.NewRecorder()
	mux.HandleFunc("/again", func(_ http.ResponseWriter, r *http.Request) {
		if open++; open <= maxRequests {
			limited.ServeHTTP(last, r) // while this one is open
		}
	})
	limited.ServeHTTP(last, httptest.NewRequest(http.MethodGet, "/again", nil))
	if open != maxRequests || last.Code != http.StatusTooManyRequests || !strings.Contains(last.Body.String(), "4096") {
		t.Errorf("with %d open: %d %s", open, last.Code, last.Body)
	}
}
