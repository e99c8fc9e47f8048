package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"manetd/internal/proto"
)

// pathName returns a wildcard of the route, such as {lock}, if it is a valid name.
func pathName(r *http.Request, wildcard string) (string, error) {
	name := r.PathValue(wildcard)
	if err := proto.CheckName(wildcard, name); err != nil {
		return "", refuse(http.StatusBadRequest, "%v", err)
	}
	return name, nil
}

// readBody returns a body of at most limit bytes.
func readBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes: send less at once", limit)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body, nil
}

// maxJSONBody bounds the bodies that readJSON takes.
const maxJSONBody = 64 << 10

// readJSON decodes a body that is one JSON value with no unknown field.
func readJSON[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	body, err := readBody(w, r, maxJSONBody)
	if err != nil {
		return value, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, refuse(http.StatusBadRequest, "the body is not the JSON that %s takes: %v", r.Pattern, err)
	}
	if decoder.More() {
		return value, refuse(http.StatusBadRequest, "the body holds more than one JSON value: send one")
	}
	return value, nil
}

// params reads a query string. A caller reads what it needs and then checks err once.
type params struct {
	values url.Values
	err    error
}

// readParams refuses parameters other than the known ones, since a misspelt one
// would silently ask for something else.
func readParams(r *http.Request, known ...string) *params {
	values, err := url.ParseQuery(r.URL.RawQuery)
	p := &params{values: values}
	if err != nil {
		p.fail("cannot read the query string: %v", err)
	}
	for key, given := range values {
		if !slices.Contains(known, key) {
			p.fail("unknown parameter %q: %s takes [%s]", key, r.Pattern, strings.Join(known, " "))
		} else if len(given) > 1 {
			p.fail("parameter %s is given %d times: give it once", key, len(given))
		}
	}
	return p
}

// plain is for a handler that takes no parameter, and refuses any.
func plain(h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := readParams(r).err; err != nil {
			return err
		}
		return h(w, r)
	}
}

func (p *params) fail(format string, args ...any) {
	if p.err == nil {
		p.err = refuse(http.StatusBadRequest, format, args...)
	}
}

func (p *params) text(key string) string { return p.values.Get(key) }

// name reads the name of a what, such as a "node". It is empty if absent.
func (p *params) name(key, what string) string {
	if p.values.Has(key) {
		if err := proto.CheckName(what, p.text(key)); err != nil {
			p.fail("%v", err)
		}
	}
	return p.text(key)
}

// flag reads a boolean. A key with no value is true.
func (p *params) flag(key string) bool {
	if p.text(key) == "" {
		return p.values.Has(key)
	}
	v, err := strconv.ParseBool(p.text(key))
	if err != nil {
		p.fail("%s is %q: use true or false", key, p.text(key))
	}
	return v
}

// number reads a whole number from lo to hi.
func (p *params) number(key string, absent, lo, hi int) int {
	if !p.values.Has(key) {
		return absent
	}
	v, err := strconv.Atoi(p.text(key))
	if err != nil || v < lo || v > hi {
		p.fail("%s is %q: use a whole number from %d to %d", key, p.text(key), lo, hi)
	}
	return v
}

// duration reads a duration above zero, such as 1.5s.
func (p *params) duration(key string, absent, limit time.Duration) time.Duration {
	if !p.values.Has(key) {
		return absent
	}
	v, err := time.ParseDuration(p.text(key))
	if err != nil || v <= 0 || v > limit {
		p.fail("%s is %q: use a duration such as 500ms or 2s, above zero and at most %v", key, p.text(key), limit)
	}
	return v
}
