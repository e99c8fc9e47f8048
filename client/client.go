package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
)

// DefaultSocket is where a daemon listens unless it is told otherwise.
const DefaultSocket = "/run/manetd/manetd.sock"

// ErrUnreachable is wrapped by the error of a request that found no daemon.
var ErrUnreachable = errors.New("cannot reach the daemon")

// Error is the daemon's refusal of a request.
type Error struct {
	Status  int    `json:"-"` // of HTTP
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Client is safe for use by several goroutines.
type Client struct {
	socket    string
	transport *http.Transport
}

// New returns a client of the daemon at a socket. An empty path means
// $MANETD_SOCKET, or else DefaultSocket. It connects when it is first used.
func New(socket string) *Client {
	c := &Client{socket: cmp.Or(socket, os.Getenv("MANETD_SOCKET"), DefaultSocket)}
	c.transport = &http.Transport{DialContext: c.dial, DisableCompression: true}
	return c
}

// Socket returns the path that the client connects to.
func (c *Client) Socket() string { return c.socket }

// Close drops idle connections. It leaves open streams alone.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (c *Client) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.socket)
	if err == nil {
		return conn, nil
	}
	remedy := "start it with 'manetd run', or name its socket with --socket or MANETD_SOCKET"
	if errors.Is(err, os.ErrPermission) {
		remedy = "run as the daemon's user, or join the group given as its --socket-group"
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return nil, fmt.Errorf("%w at %s (%w): %s", ErrUnreachable, c.socket, err, remedy)
}

// request is one call of the API. The path is not escaped.
type request struct {
	method string
	path   string
	query  url.Values
	body   []byte
}

// open sends a request and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	target := url.URL{Scheme: "http", Host: "manetd", Path: r.path, RawQuery: r.query.Encode()}
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		if errors.Is(err, ErrUnreachable) {
			return nil, err
		}
		return nil, fmt.Errorf("no answer from the daemon at %s: %w", c.socket, err)
	}
	if resp.StatusCode/100 == 2 {
		return resp.Body, nil
	}
	return nil, r.refusal(resp)
}

// refusal reads and closes an answer that is not a success.
func (r request) refusal(resp *http.Response) error {
	defer resp.Body.Close()
	refusal := &Error{Status: resp.StatusCode}
	if json.NewDecoder(resp.Body).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s %s: the daemon answered %s", r.method, r.path, resp.Status)
	}
	return refusal
}

// send makes a request whose answer says nothing beyond success.
func (c *Client) send(ctx context.Context, r request) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}

// call makes a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	answer, err := stream[T](ctx, c, r)
	if err != nil {
		return *new(T), err
	}
	defer answer.Close()
	return answer.Next()
}

// get is call for a GET with no parameters.
func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path})
}
