package daemon

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestConnectionsPastTheLimitAreToldSoUntilOneCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	l, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	limit, closed := limitConnections(1), make(chan struct{}, 3)
	server := &http.Server{Handler: http.NotFoundHandler(), ConnState: func(conn net.Conn, state http.ConnState) {
		if limit(conn, state); state == http.StateClosed {
			closed <- struct{}{}
		}
	}}
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	dial := func() net.Conn {
		conn, err := net.Dial("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}
	ask := func() string {
		conn := dial()
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		answer, _ := io.ReadAll(conn)
		<-closed
		return string(answer)
	}
	idle := dial()
	if answer := ask(); !strings.Contains(answer, " 429 ") || !strings.Contains(answer, "limit of 1 connections") {
		t.Errorf("past the limit: %q", answer)
	}
	_ = idle.Close()
	<-closed
	if answer := ask(); !strings.Contains(answer, " 404 ") {
		t.Errorf("within it again: %q", answer)
	}
}
