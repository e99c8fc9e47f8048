package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"manetd/client"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/query"
)

func (s *Server) queryRoutes() {
	s.handle("GET /v1/values", view(s, valuesOf))
	s.handle("PUT /v1/values/{key}", s.setValue)
	s.handle("DELETE /v1/values/{key}", s.unsetValue)
	s.handle("POST /v1/queries", s.ask)
	times := s.Metrics.QueryTimes()
	s.Do(func(n *node.Node) { n.Query.OnResult(func(r *query.Result) { times.Observe(r.Took.Seconds()) }) })
}

func valuesOf(n *node.Node) (values []client.Value) {
	for _, o := range n.Query.Offers() {
		values = append(values, valueOf(n, o))
	}
	return values
}

func valueOf(n *node.Node, o query.Offer) client.Value {
	v := client.Value{Key: o.Key, Value: o.JSON, Version: o.Version, BuiltIn: o.BuiltIn}
	if o.Expires != proto.Never {
		v.ExpiresInMS = max(o.Expires.Sub(n.Env.Now()).Milliseconds(), 1)
	}
	return v
}

func (s *Server) setValue(w http.ResponseWriter, r *http.Request) error {
	key, err := pathName(r, "key")
	p := readParams(r, "ttl")
	lifetime := p.duration("ttl", 0, query.MaxLifetime)
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	body, err := readBody(w, r, maxJSONBody) // white space does not count towards a value's limit
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusRequestEntityTooLarge {
		return refuse(refusal.Status, "the value of %s on %s is over the limit of %d bytes: shorten it",
			key, read(s, func(n *node.Node) string { return n.Env.Name }), query.MaxValue)
	} else if err != nil {
		return err
	}
	value, err := await(r.Context(), s, func(n *node.Node, done func(client.Value, error)) {
		offer, err := n.Query.Set(key, body, lifetime)
		done(valueOf(n, offer), err)
	})
	if err != nil {
		return queryFailure(err)
	}
	return reply(w, value)
}

func (s *Server) unsetValue(w http.ResponseWriter, r *http.Request) error {
	key, err := pathName(r, "key")
	if err := cmp.Or(err, readParams(r).err); err != nil {
		return err
	}
	s.Do(func(n *node.Node) { n.Query.Unset(key) })
	return reply(w, struct{}{})
}

func (s *Server) ask(w http.ResponseWriter, r *http.Request) error {
	q, err := readJSON[client.Query](w, r)
	if err := cmp.Or(err, readParams(r).err); err != nil {
		return err
	}
	request, err := requestOf(q)
	if err != nil {
		return queryFailure(err)
	}
	result, err := awaitQuery(r.Context(), s, func(n *node.Node, done func(*query.Result, error)) (func(), error) {
		return n.Query.Ask(request, done)
	})
	if err != nil {
		return err
	}
	answer := resultOf(request, result)
	inScope := result.Nodes()
	for _, gone := range read(s, s.members).Gone {
		if _, asked := slices.BinarySearch(inScope, gone.Name); !asked {
			answer.OutOfReach = append(answer.OutOfReach, client.OutOfReach{Node: gone.Name, SeenMS: gone.SeenMS})
		}
	}
	return reply(w, answer)
}

// awaitQuery is await for a query, which it cancels if the client hangs up.
func awaitQuery[T any](ctx context.Context, s *Server, ask func(*node.Node, func(T, error)) (cancel func(), err error)) (T, error) {
	var cancel func()
	result, err := await(ctx, s, func(n *node.Node, done func(T, error)) {
		var err error
		if cancel, err = ask(n, done); err != nil {
			done(*new(T), err)
		}
	})
	if err == nil {
		return result, nil
	}
	if cancel != nil {
		s.Do(func(*node.Node) { cancel() })
	}
	return result, queryFailure(err)
}

func queryFailure(err error) error {
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, errStopping):
		return err
	case errors.Is(err, query.ErrTooLarge):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, query.ErrFull):
		status = http.StatusConflict
	case errors.Is(err, query.ErrBusy):
		status = http.StatusTooManyRequests
	case errors.Is(err, query.ErrAggregate), errors.Is(err, query.ErrOversized):
		status = http.StatusUnprocessableEntity
	}
	return refuse(status, "%v", err)
}

func requestOf(q client.Query) (r query.Request, err error) {
	r = query.Request{
		Keys: q.Keys, Where: q.Where, Hops: q.Hops, Qualified: q.Qualified, Steady: q.Steady,
		Threshold: query.Threshold{Absolute: q.Threshold, Percent: q.ThresholdPercent},
		// Clamped to just outside the valid range, so that it cannot wrap round into it.
		Timeout: time.Duration(min(max(q.TimeoutMS, -1), query.MaxTimeout.Milliseconds()+1)) * time.Millisecond,
	}
	if q.Key != "" {
		r.Keys = append([]string{q.Key}, q.Keys...)
	}
	if q.Require != "" {
		if r.Require, err = query.ParseLevel(q.Require); err != nil {
			return r, err
		}
	}
	r.Aggregate, err = query.ParseAggregate(q.Aggregate)
	return r, err
}

func resultOf(request query.Request, r *query.Result) client.QueryResult {
	list := func(names []string) []string { return append([]string{}, names...) } // never null
	out := client.QueryResult{
		Consistency: r.Level.String(), Fraction: r.Fraction, Satisfied: r.Level.Meets(request.Require), Keys: r.Keys,
		Results: []client.NodeValues{}, Errors: []client.NodeError{}, OutOfReach: []client.OutOfReach{},
		Unmatched: list(r.Unmatched), Lacking: list(r.Lacking), Omitted: list(r.Omitted), Missing: list(r.Missing),
		Left: list(r.Left), Joined: list(r.Joined), Changed: list(r.Changed), UnknownKeys: list(r.UnknownKeys),
		Attempts: r.Attempts, TookMS: float64(r.Took.Microseconds()) / 1000,
	}
	for _, row := range r.Rows {
		out.Results = append(out.Results, rowOf(r.Keys, row))
	}
	for _, f := range r.Failed {
		out.Errors = append(out.Errors, client.NodeError{Node: f.Node, Error: f.Cause})
	}
	for i, t := range r.Totals {
		a := client.Aggregate{Key: r.Keys[i], Function: request.Aggregate.String(), Nodes: t.Count}
		if t.Count > 0 || request.Aggregate == query.Count || request.Aggregate == query.Sum {
			a.Value = &t.Value
		}
		out.Aggregates = append(out.Aggregates, a)
	}
	return out
}

func rowOf(keys []string, row query.Row) client.NodeValues {
	out := client.NodeValues{Node: row.Node, Value: row.Values[0].JSON, Version: row.Values[0].Version}
	if len(keys) > 1 {
		out.Values = map[string]json.RawMessage{}
		for i, v := range row.Values {
			if v.JSON != nil {
				out.Values[keys[i]] = v.JSON
			}
		}
	}
	return out
}
