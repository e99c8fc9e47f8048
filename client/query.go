package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// The consistency levels of a query, strongest first.
const (
	Immediate       = "immediate"        // nothing changed from start to end
	Atomic          = "atomic"           // all in scope answered, with values held at one instant
	QualifiedSubset = "qualified_subset" // enough answered, with values held at one instant
	AtomicSubset    = "atomic_subset"    // the values were held at one instant
	WeakQualified   = "weak_qualified"   // enough answered
	Weak            = "weak"             // each value was held at some instant of the query
)

// Value is one of a node's own values.
type Value struct {
	Key         string          `json:"key"`
	Value       json.RawMessage `json:"value"`
	Version     uint64          `json:"version,omitempty"` // rises with each change while the daemon runs
	ExpiresInMS int64           `json:"expires_in_ms,omitempty"`
	BuiltIn     bool            `json:"built_in,omitempty"`
}

// Query is a question to the mesh. It needs a key or a filter.
type Query struct {
	Key              string   `json:"key,omitempty"`
	Keys             []string `json:"keys,omitempty"`      // further keys
	Where            string   `json:"where,omitempty"`     // a filter, such as battery < 20
	Aggregate        string   `json:"aggregate,omitempty"` // count, min, max, sum or mean
	Hops             int      `json:"hops,omitempty"`      // 0 for the whole mesh
	TimeoutMS        int64    `json:"timeout_ms,omitempty"`
	Threshold        float64  `json:"threshold,omitempty"` // a number may move this far without counting as changed
	ThresholdPercent float64  `json:"threshold_percent,omitempty"`
	Qualified        float64  `json:"qualified,omitempty"` // the fraction above which a result is qualified; 0 for 0.5
	Steady           bool     `json:"steady,omitempty"`    // leave out the nodes that changed or joined
	Require          string   `json:"require,omitempty"`   // ask again until this level is met or time is up
}

// QueryResult is what the mesh answered, and how far that can be trusted. Each
// node in scope is in one of Results, Unmatched, Lacking, Errors, Omitted and Missing.
type QueryResult struct {
	Consistency string   `json:"consistency"`
	Fraction    float64  `json:"fraction"`  // of the nodes in scope, those that answered
	Satisfied   bool     `json:"satisfied"` // the required level, if any, was met
	Keys        []string `json:"keys"`

	Results    []NodeValues `json:"results"` // of the nodes that matched; under an aggregate, without values
	Aggregates []Aggregate  `json:"aggregates,omitempty"`
	Unmatched  []string     `json:"unmatched"`
	Lacking    []string     `json:"lacking"` // have none of the keys, or lack one that the filter needs
	Errors     []NodeError  `json:"errors"`
	Omitted    []string     `json:"omitted"` // changed or joined, under Steady
	Missing    []string     `json:"missing"`

	Left    []string `json:"left"`    // between the phases
	Joined  []string `json:"joined"`  // likewise
	Changed []string `json:"changed"` // likewise

	OutOfReach  []OutOfReach `json:"out_of_reach"`
	UnknownKeys []string     `json:"unknown_keys"` // that no node which answered has
	Attempts    int          `json:"attempts"`
	TookMS      float64      `json:"took_ms"`
}

// NodeValues is one node's answer.
type NodeValues struct {
	Node    string                     `json:"node"`
	Value   json.RawMessage            `json:"value,omitempty"`   // of the first key
	Version uint64                     `json:"version,omitempty"` // of that value, unless it is built in
	Values  map[string]json.RawMessage `json:"values,omitempty"`  // by key, if several were asked for
}

// Get returns the node's value of one of the query's keys, or nil.
func (n NodeValues) Get(key string) json.RawMessage {
	if n.Values == nil {
		return n.Value
	}
	return n.Values[key]
}

// Aggregate is one key's values combined.
type Aggregate struct {
	Key      string   `json:"key"`
	Function string   `json:"function"`
	Value    *float64 `json:"value"` // nil for the min, max or mean of no values
	Nodes    int      `json:"nodes"`
}

// NodeError is why a node could not apply a filter.
type NodeError struct {
	Node  string `json:"node"`
	Error string `json:"error"`
}

// OutOfReach is a node that the mesh knows, but could not ask.
type OutOfReach struct {
	Node   string `json:"node"`
	SeenMS int64  `json:"seen_ms,omitempty"` // how long ago; zero if not since this daemon started
}

// Set offers a JSON value under a key. With a lifetime above zero it goes away
// unless it is set again in time.
func (c *Client) Set(ctx context.Context, key string, value json.RawMessage, lifetime time.Duration) (Value, error) {
	r := request{method: http.MethodPut, path: "/v1/values/" + key, body: value}
	if lifetime != 0 {
		r.query = url.Values{"ttl": {lifetime.String()}}
	}
	return call[Value](ctx, c, r)
}

// Unset withdraws a value. One that is not set is no error.
func (c *Client) Unset(ctx context.Context, key string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/values/" + key})
}

// Values returns this node's values, the built-in ones included.
func (c *Client) Values(ctx context.Context) ([]Value, error) {
	return get[[]Value](ctx, c, "/v1/values")
}

// Query asks the mesh. Nodes that do not answer, and a required level that is
// not met, are told in the result and are no error.
func (c *Client) Query(ctx context.Context, q Query) (QueryResult, error) {
	body, err := json.Marshal(q)
	if err != nil {
		return QueryResult{}, err
	}
	return call[QueryResult](ctx, c, request{method: http.MethodPost, path: "/v1/queries", body: body})
}
