package store_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/roster"
	"manetd/internal/store"
	"manetd/internal/testbed/sim/simtest"
)

// testdata/first-release.db.gz is the state.db of a, the one voter of a and b,
// as the first release's daemon left it when killed. Never write it anew: add
// another for a later release. It has a snapshot with log entries after it, and
//   - pad, sticky: slot 0 is a's, slot 1 is b's and slot 2 is out of service;
//   - corridor, roaming, which a occupies, and idle, whose free token a has;
//   - spare-1 to spare-30, which are only defined, and door, once leased.
const (
	releasedID    = 7184928734662914103
	padFence      = 9437184
	corridorFence = 6291460
	idleFence     = 8388609
	doorFence     = 75497473
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func releasedFile(t testing.TB) []byte {
	packed, err := os.Open("testdata/first-release.db.gz")
	check(t, err)
	defer packed.Close()
	r, err := gzip.NewReader(packed)
	check(t, err)
	file, err := io.ReadAll(r)
	check(t, err)
	return file
}

func open(t testing.TB, dir string, file []byte) (*store.Store, error) {
	check(t, os.WriteFile(filepath.Join(dir, "state.db"), file, 0o600))
	return store.Open(dir, "a")
}

func recordsOf(s *store.Store) []proto.Record {
	return slices.Concat(s.Load("voter"), s.Load("slots"), s.Load("roster"))
}

func releasedRecords(t testing.TB) []proto.Record {
	s, err := open(t, t.TempDir(), releasedFile(t))
	check(t, err)
	defer s.Close()
	if s.ID() != releasedID {
		t.Fatalf("the id is %d, and the fault %v", s.ID(), s.Fault())
	}
	return recordsOf(s)
}

// boot starts a, alone, on the records.
func boot(t testing.TB, records []proto.Record) (*simtest.Net, error) {
	net := simtest.New(t, "a", simtest.Seed(1), simtest.Configure(func(_ string, cfg *node.Config) { cfg.StateID = releasedID }))
	a := net.Host("a")
	a.Crash()
	a.Disk.Wipe()
	a.Disk.Put(records...)
	return net, a.Start()
}

func TestAllOfTheFirstReleasesStateIsFound(t *testing.T) {
	net, err := boot(t, releasedRecords(t))
	check(t, err)
	m, a := locktest.On(t, net), net.Node("a")
	m.Run(10 * time.Second) // for the old leases to end

	if gone := roster.New(a.Env, a.Wave, net.Host("a").Disk).Gone(); len(gone) != 1 || gone[0].Name != "b" {
		t.Errorf("the nodes that have gone are %v", gone)
	}
	if voters := a.Lease.Voters(); len(voters) != 1 || voters[0].Name != "a" || len(a.Locks.Problems())+len(a.Lease.Problems()) > 0 {
		t.Errorf("voters %v, problems %v", voters, a.Problems())
	}
	for i := range 30 {
		if def, _ := a.Locks.Lookup(fmt.Sprint("spare-", i+1)); def.Slots != 1 || def.Algorithm != "ring" || def.Mode != lock.Leased {
			t.Errorf("spare-%d is %+v", i+1, def)
		}
	}
	for name, want := range map[string]string{
		"pad":      `sticky home "" [0 a "low battery"] [1 b "of b"] out [2]`,
		"corridor": `roaming home "" [0 a "inside"] out []`,
		"idle":     `roaming home "a" out []`,
	} {
		if got := describe(m, name); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
	for name, fence := range map[string]uint64{"pad": padFence, "corridor": corridorFence} {
		if got := m.Take("a", lock.Request{Name: name}).Grant.Fence; got != fence {
			t.Errorf("%s was held with fence %d, and now has %d", name, fence, got)
		}
	}
	for name, fence := range map[string]uint64{"idle": idleFence, "door": doorFence} {
		if got := m.Take("a", lock.Request{Name: name}).Grant.Fence; got <= fence {
			t.Errorf("%s gave fence %d after %d", name, got, fence)
		}
	}
}

func describe(m *locktest.Mesh, name string) (text string) {
	m.Must("a", func(s *lock.Service, done func(error)) {
		s.List(name, func(listing lock.Listing, err error) {
			for _, l := range listing.Locks {
				text = fmt.Sprintf("%v home %q", l.Mode, l.Home)
				for _, h := range l.Holders {
					text += fmt.Sprintf(" [%d %s %q]", h.Slot, h.Node, h.Note)
				}
				text += fmt.Sprint(" out ", l.OutOfService)
			}
			done(err)
		})
	})
	return text
}
