package width

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"manetd/bench/await"
	"manetd/client"
	"manetd/internal/query"
	"manetd/internal/testbed/lab"
)

// features end with the locks, since a thousand of those stay held.
func features() []feature {
	return slices.Concat(meshFeatures(), deviceFeatures(), valueFeatures(), topicFeatures(), voterFeatures(), lockFeatures())
}

// FeatureNames lists what Mesh times.
func FeatureNames() (names []string) {
	for _, f := range features() {
		names = append(names, f.name)
	}
	return names
}

func errorOf[T any](_ T, err error) error { return err }

// view is a feature whose command and path share a name.
func view[T any](name string, get func(*client.Client, context.Context) (T, error)) feature {
	return feature{
		name: name, cli: name, http: "GET /v1/" + name,
		call: func(ctx context.Context, m *mesh) error { return errorOf(get(m.near.Client, ctx)) },
	}
}

func meshFeatures() []feature {
	return []feature{
		{name: "version, which needs no daemon", cli: "version"},
		view("status", (*client.Client).Status),
		view("neighbors", (*client.Client).Neighbors),
		view("members", (*client.Client).Members),
		view("backbone", (*client.Client).Backbone),
		view("doctor", (*client.Client).Doctor),
		view("time", (*client.Client).Time),
		view("topology", (*client.Client).Topology),
		{
			name: "ping far", cli: "ping -c 1 FAR", http: "POST /v1/members/FAR/ping",
			call: func(ctx context.Context, m *mesh) error { return errorOf(m.near.Client.Ping(ctx, m.far.Name, 0)) },
		},
		{
			name: "metrics", http: "GET /metrics",
			call: func(ctx context.Context, m *mesh) error { return errorOf(m.near.Client.Metrics(ctx, "")) },
		},
		{
			name: "metrics of far", http: "GET /metrics?node=FAR",
			call: func(ctx context.Context, m *mesh) error { return errorOf(m.near.Client.Metrics(ctx, m.far.Name)) },
		},
		{name: "metrics targets", http: "GET /metrics/targets"},
	}
}

func deviceFeatures() []feature {
	return []feature{
		{
			name: "set the position", http: "PUT /v1/position", body: []byte(`{"lat":1,"lon":2}`),
			call: func(ctx context.Context, m *mesh) error {
				return m.near.Client.SetPosition(ctx, client.Position{Lat: 1, Lon: 2}, 0)
			},
		},
		{
			name: "set the battery", http: "PUT /v1/battery", body: []byte(`{"percent":90}`),
			call: func(ctx context.Context, m *mesh) error {
				return m.near.Client.SetBattery(ctx, client.Battery{Percent: 90}, 0)
			},
		},
	}
}

func valueFeatures() []feature {
	small, large := "7", `"`+strings.Repeat("x", query.MaxValue-2)+`"`
	return []feature{
		set("set 1 B", small), set("set 4 KiB", large),
		{
			name: "unset", cli: "unset k", http: "DELETE /v1/values/k", reset: set("", small).call,
			call: func(ctx context.Context, m *mesh) error { return m.near.Client.Unset(ctx, "k") },
		},
		view("values", (*client.Client).Values),
		ask("query 1 B from each", "", client.Query{}, small),
		ask("query with a filter", "--where k>5", client.Query{Where: "k>5"}, small),
		ask("query a sum", "--aggregate sum", client.Query{Aggregate: "sum"}, small),
		ask("query 4 KiB from each", "", client.Query{}, large),
	}
}

func set(name, value string) feature {
	return feature{
		name: name, cli: "set k " + value, http: "PUT /v1/values/k", body: []byte(value),
		call: func(ctx context.Context, m *mesh) error {
			return errorOf(m.near.Client.Set(ctx, "k", []byte(value), 0))
		},
	}
}

func ask(name, flags string, q client.Query, value string) feature {
	q.Key = "k"
	body, _ := json.Marshal(q) // plain fields cannot fail
	return feature{
		name: name, cli: "query k " + flags, http: "POST /v1/queries", body: body,
		setUp: func(ctx context.Context, m *mesh) error {
			return await.Each(m.lab.Nodes, func(n *lab.Node) error { return errorOf(n.Client.Set(ctx, "k", []byte(value), 0)) })
		},
		call: func(ctx context.Context, m *mesh) error {
			answer, err := m.near.Client.Query(ctx, q)
			if err == nil && len(answer.Results) < len(m.lab.Nodes) {
				return fmt.Errorf("%d of %d nodes answered", len(answer.Results), len(m.lab.Nodes))
			}
			return err
		},
	}
}
