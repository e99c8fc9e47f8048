package width

import (
	"context"
	"time"

	"manetd/bench/await"
	"manetd/client"
	"manetd/internal/testbed/lab"
)

func locationFeatures() []feature {
	data := []byte{1}
	publish := func(how, option, value string, o client.PublishOptions) feature {
		return feature{
			name: "publish 1 B " + how, cli: "publish t --" + option + " " + value, http: "POST /v1/topics/t?" + option + "=" + value, body: data,
			call:  func(ctx context.Context, m *mesh) error { return m.near.Client.Publish(ctx, "t", data, o) },
			setUp: locate, awaits: 1,
		}
	}
	aroundFar := &client.Area{Metres: 100}
	return []feature{
		publish("by depth-first search", "via", client.ViaDFS, client.PublishOptions{Via: client.ViaDFS}),
		publish("by selective flooding", "via", client.ViaSF, client.PublishOptions{Via: client.ViaSF}),
		publish("to an area around far", "within", aroundFar.String(), client.PublishOptions{Within: aroundFar}),
	}
}

// locate tells every node where it is, with the far node at 0° 0°, and subscribes there.
func locate(ctx context.Context, m *mesh) error {
	const metresPerDegree = 111_195
	places := m.lab.Truth().Positions
	err := await.Each(m.lab.Nodes, func(n *lab.Node) error {
		here, far := places[n.Index], places[m.far.Index]
		return n.Client.SetPosition(ctx, client.Position{Lon: (here[0] - far[0]) / metresPerDegree, Lat: (here[1] - far[1]) / metresPerDegree}, time.Hour)
	})
	if err != nil {
		return err
	}
	return subscribe(1, 1)(ctx, m)
}
