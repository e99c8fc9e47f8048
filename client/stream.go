package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Stream is an answer that comes line by line. It lasts until it is closed or
// the context of its request ends.
type Stream[T any] struct {
	body  io.Closer
	lines *json.Decoder
}

// stream makes a request and returns once the daemon has sent its headers.
func stream[T any](ctx context.Context, c *Client, r request) (*Stream[T], error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	return &Stream[T]{body: body, lines: json.NewDecoder(body)}, nil
}

// Next waits for the next line. It returns io.EOF if the daemon ended the stream.
func (s *Stream[T]) Next() (T, error) {
	var line T
	err := s.lines.Decode(&line)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("reading from the daemon: %w", err)
	}
	return line, err
}

// Close ends the request. It may be called while Next waits.
func (s *Stream[T]) Close() error { return s.body.Close() }
