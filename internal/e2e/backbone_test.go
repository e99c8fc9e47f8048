package e2e

import (
	"strings"
	"testing"

	"manetd/client"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
)

func TestBackboneRotatesAsBatteriesDrain(t *testing.T) {
	t.Parallel()
	// a and d can talk only through b or c.
	mesh := labtest.Start(t, "a-b a-c b-c b-d c-d", labtest.Flags("--backbone", "rcds"))
	mesh.Ready()
	charge := func(name string, percent float64) {
		if err := mesh.Client(name).SetBattery(t.Context(), client.Battery{Percent: percent}, 0); err != nil {
			t.Fatal(err)
		}
	}
	for name, percent := range map[string]float64{"a": 10, "b": 90, "c": 80, "d": 10} {
		charge(name, percent)
	}
	grant, err := mesh.Client("d").Lock(t.Context(), "pad", client.LockOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer grant.Close()
	for _, turn := range []struct {
		on, off string
		drained float64
	}{{"b", "c", 80}, {"c", "b", 60}, {"b", "c", 40}} {
		charge(turn.off, turn.drained)
		mesh.Until(turn.on+" relays in place of "+turn.off, func() bool {
			mesh.CLI("a", "publish", "news", "hello", "--to", "d")
			return mesh.Status(turn.on).Backbone && !mesh.Status(turn.off).Backbone
		})
	}
	if err := grant.Context().Err(); err != nil {
		t.Errorf("the lock was lost in a rotation: %v", err)
	}
}

func TestDoctorTellsOfMixedBackbones(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c", labtest.Each(func(n *lab.Node) {
		if n.Name == "b" {
			n.Daemon.Backbone = "rcds"
		}
	}))
	mesh.Ready()
	mesh.CLI("a", "ping", "c")
	mesh.Until("doctor names the mix", func() bool {
		r := mesh.Try("a", "doctor")
		return r.Code != 0 && strings.Contains(r.Stdout, "same backbone")
	})
}
