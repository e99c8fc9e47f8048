package daemon

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
)

// maxConnections bounds the socket's connections, which a client that leaks them
// would pile up until the daemon had no file left. It leaves room beside the
// API's open requests, so that those are told of their own limit.
const maxConnections = 8192

// limitConnections turns away those past the limit. A limiting listener would
// leave them waiting, and hide the socket that a lock's request takes over.
func limitConnections(limit int32) func(net.Conn, http.ConnState) {
	var open atomic.Int32
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateClosed, state == http.StateHijacked:
			open.Add(-1)
		case state == http.StateNew && open.Add(1) > limit:
			// A new socket's buffer is empty, so this cannot block.
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"+
				`{"error":"over the limit of %d connections: close those that are idle"}`+"\n", limit)
			_ = conn.Close()
		}
	}
}
