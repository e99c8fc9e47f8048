package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"manetd/client"
)

// handler answers a request, or returns why not before it has written anything.
// An error that does not come from refuse is answered with status 500.
type handler func(w http.ResponseWriter, r *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		refusal = &client.Error{Status: http.StatusInternalServerError, Message: err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal) // fails only if the client has gone
}

// refuse returns an error with an HTTP status. It should name cause and remedy.
func refuse(status int, format string, args ...any) error {
	return &client.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// reply answers with one JSON value.
func reply[T any](w http.ResponseWriter, value T) error {
	body, err := jsonLine(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // fails only if the client has gone
	return nil
}

// convert never returns nil, which JSON would show as null.
func convert[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
