package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"manetd/client"
	"manetd/internal/testbed/labtest"
)

// The scripts run on node a of the chain a-b-c. $B and $C are the others' sockets.
func TestCommands(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c")
	mesh.Formed()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/commands",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", env.WorkDir+":"+env.Getenv("PATH"))
			env.Setenv("MANETD_SOCKET", mesh.Node("a").Socket)
			env.Setenv("B", mesh.Node("b").Socket)
			env.Setenv("C", mesh.Node("c").Socket)
			return os.Symlink(labtest.Binary(), filepath.Join(env.WorkDir, "manetd"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				mesh.Until(args[0]+" holds "+args[1], func() bool {
					text, _ := os.ReadFile(ts.MkAbs(args[0]))
					return bytes.Contains(text, []byte(args[1]))
				})
			},
		},
	})
}

// exchange makes one HTTP request on a connection, and closes it.
func exchange(t *testing.T, conn net.Conn, method, path, body string) (status int, answer string) {
	t.Helper()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }, DisableKeepAlives: true}
	request, err := http.NewRequestWithContext(t.Context(), method, "http://gateway:9268"+path, strings.NewReader(body))
	succeed(t, err)
	response, err := transport.RoundTrip(request)
	succeed(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	succeed(t, err)
	return response.StatusCode, string(text)
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadRequestsGetAnErrorInJSON(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b")
	mesh.Status("a")
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"GET /v2/status", "", 404, "not served here"},
		{"PUT /v1/topics/t", "", 405, "use GET or POST"},
		{"POST /v1/topics/a%20b", "", 400, "topic name"},
		{"POST /v1/topics/" + strings.Repeat("t", 65), "", 400, "limit of 64"},
		{"POST /v1/topics/t", strings.Repeat("x", client.MaxPayload+1), 413, "limit of 65536"},
		{"POST /v1/topics/t?too=b", "", 400, `unknown parameter "too"`},
		{"POST /v1/topics/t?to=", "", 400, "node name"},
		{"POST /v1/topics/t?to=a&to=b", "", 400, "give it once"},
		{"POST /v1/members/b/ping?timeout=5", "", 400, "such as 500ms"},
		{"GET /metrics?node=nobody", "", 404, "not in reach"},
	} {
		conn, err := net.Dial("unix", mesh.Node("a").Socket)
		succeed(t, err)
		method, path, _ := strings.Cut(c.request, " ")
		status, answer := exchange(t, conn, method, path, c.body)
		var refusal client.Error
		if json.Unmarshal([]byte(answer), &refusal) != nil || status != c.status || !strings.Contains(refusal.Message, c.says) {
			t.Errorf("%s: got %d %s, want %d and %q", c.request, status, answer, c.status, c.says)
		}
	}
}
