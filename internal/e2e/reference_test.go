package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"manetd/client"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

// auditor stands between curl and a daemon, and holds both to docs/openapi.yaml.
type auditor struct {
	t        *testing.T
	mesh     *labtest.Mesh
	listener *net.UnixListener
	routes   *http.ServeMux
	uncalled map[string]*routers.Route // by pattern
	all      map[string]*routers.Route
}

func TestEveryCurlLineWorksAsDescribed(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	m := labtest.Start(t, "a-b b-c c-d", labtest.Set("nodes.voters=a,b,c"))
	m.Ready()
	m.Kill("d")
	m.Ready()
	a := newAuditor(t, m)

	var streams []func()
	for line := range strings.Lines(strings.Join(codeBlocks(t, "api.md", "sh"), "")) {
		command, comment, _ := strings.Cut(line, "#")
		command, background := strings.CutSuffix(strings.TrimSpace(command), "&")
		want, _ := strconv.Atoi(regexp.MustCompile(`\b\d{3}\b`).FindString(comment))
		if finish := a.call(command, want); background {
			streams = append(streams, finish)
		} else {
			finish()
		}
	}
	for _, finish := range streams {
		finish()
	}
	for pattern := range a.uncalled {
		t.Errorf("docs/api.md has no curl line for %s", pattern)
	}
}

func newAuditor(t *testing.T, m *labtest.Mesh) *auditor {
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	succeed(t, err)
	a := &auditor{t: t, mesh: m, routes: http.NewServeMux(), uncalled: map[string]*routers.Route{}, all: map[string]*routers.Route{}}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			pattern := method + " " + path
			a.all[pattern] = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: op}
			a.uncalled[pattern] = a.all[pattern]
			a.routes.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
		}
	}
	a.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(sandbox.Scratch(), "auditor.sock")})
	succeed(t, err)
	t.Cleanup(func() { a.listener.Close() })
	return a
}

func (a *auditor) must(command string, err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatalf("%s\n%v", command, err)
	}
}

// call passes curl's request to node a, and checks the answer's status, which is
// any success if want is 0. The function that it returns checks the body.
func (a *auditor) call(command string, want int) (finish func()) {
	deadline := time.Now().Add(2 * labtest.Patience)
	curl := exec.CommandContext(a.t.Context(), "sh", "-c", "exec "+command)
	curl.Env = []string{"PATH=" + os.Getenv("PATH"), "S=" + a.listener.Addr().String()}
	a.must(command, curl.Start())
	a.must(command, a.listener.SetDeadline(deadline))
	from, err := a.listener.Accept()
	a.must(command, err)
	to, err := net.Dial("unix", a.mesh.Node("a").Socket)
	a.must(command, err)
	a.must(command, to.SetDeadline(deadline))

	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(from, to)))
	a.must(command, err)
	input := a.match(command, request)
	if err := openapi3filter.ValidateRequest(a.t.Context(), input); want != http.StatusBadRequest {
		a.must(command, err)
	}
	response, err := http.ReadResponse(bufio.NewReader(io.TeeReader(to, from)), request) //nolint:bodyclose // it closes with the connection
	a.must(command, err)

	return func() {
		defer curl.Wait() //nolint:errcheck // a stream is cut off, as by Ctrl-C
		defer from.Close()
		defer to.Close()
		status := response.StatusCode
		if response.Header.Get("Content-Type") == "application/x-ndjson" && want == 0 {
			a.must(command, checkStream(response.Body, input.Route.Operation.Responses.Status(status).Value))
			return
		}
		body, err := io.ReadAll(response.Body)
		a.must(command, err)
		listed := input.Route.Operation.Responses.Status(status) != nil || status == http.StatusBadRequest
		if status != want && (want != 0 || status >= 300) || !listed {
			a.t.Fatalf("%s\nanswered %d, which is not what is described: %s", command, status, body)
		}
		a.must(command, openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: status, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		}))
	}
}

// match finds a request's operation, and reads its body, which sends that on.
func (a *auditor) match(command string, r *http.Request) *openapi3filter.RequestValidationInput {
	body, err := io.ReadAll(r.Body)
	a.must(command, err)
	r.Body = io.NopCloser(bytes.NewReader(body))
	a.routes.ServeHTTP(httptest.NewRecorder(), r)
	route := a.all[r.Pattern]
	if route == nil {
		a.t.Fatalf("%s\nis not in docs/openapi.yaml", command)
	}
	delete(a.uncalled, r.Pattern)
	input := &openapi3filter.RequestValidationInput{Request: r, Route: route, PathParams: map[string]string{}}
	for _, p := range route.PathItem.Parameters {
		input.PathParams[p.Value.Name] = r.PathValue(p.Value.Name)
	}
	if route.Operation.OperationID == "publish" { // curl calls any raw body a form
		r.Header.Set("Content-Type", "application/octet-stream")
	}
	return input
}

// checkStream validates lines up to the last that the page's calls bring about.
func checkStream(body io.Reader, described *openapi3.Response) error {
	last := []string{`"event":"` + client.LockGranted, `"holders":`, `"within":`}
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		var line any
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return err
		}
		if err := described.Content.Get("application/x-ndjson").Schema.Value.VisitJSON(line); err != nil {
			return err
		}
		if slices.ContainsFunc(last, func(text string) bool { return strings.Contains(lines.Text(), text) }) {
			return nil
		}
	}
	return fmt.Errorf("the stream ended with %q: %w", lines.Text(), lines.Err())
}
