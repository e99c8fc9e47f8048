package width

import (
	"context"
	"slices"

	"manetd/bench/await"
	"manetd/client"
)

func voterFeatures() []feature {
	add := func(ctx context.Context, m *mesh) error { return m.near.Client.AddVoter(ctx, m.spare.Name) }
	remove := func(ctx context.Context, m *mesh) error { return m.near.Client.RemoveVoter(ctx, m.spare.Name) }
	removeIfVoter := func(ctx context.Context, m *mesh) error {
		now, err := m.near.Client.Voters(ctx)
		if err != nil || !slices.ContainsFunc(now.Voters, func(v client.Voter) bool { return v.Name == m.spare.Name }) {
			return err
		}
		return remove(ctx, m)
	}
	leave := func(ctx context.Context, m *mesh) error { return m.near.Client.Leave(ctx) }
	stay := func(ctx context.Context, m *mesh) error { return m.near.Client.CancelLeave(ctx) }
	rejoin := func(ctx context.Context, m *mesh) error {
		if err := stay(ctx, m); err != nil {
			return err
		}
		return await.Ready(ctx, m.lab.Unready)
	}
	return []feature{
		view("voters", (*client.Client).Voters),
		{name: "add a voter", cli: "voters add SPARE", http: "PUT /v1/voters/SPARE", call: add, reset: removeIfVoter, tidy: removeIfVoter},
		{name: "remove a voter", cli: "voters remove SPARE", http: "DELETE /v1/voters/SPARE", call: remove, reset: add},
		{name: "leave", cli: "leave", http: "POST /v1/leave", call: leave, reset: rejoin, tidy: rejoin},
		{name: "cancel leaving", cli: "leave --cancel", http: "DELETE /v1/leave", call: stay, reset: leave, tidy: rejoin},
	}
}
