package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"manetd/client"
)

func TestClonesNeverShareASlot(t *testing.T) {
	t.Parallel()
	for name, adjacent := range map[string]bool{"adjacent": true, "hops apart": false} {
		t.Run(name, func(t *testing.T) {
			m := startLocks(t)
			if adjacent {
				m.Join("x", "y")
			}
			m.CLI("x", "locks", "define", "pad", "--mode", "sticky")
			m.take("x", "pad", client.LockOptions{}).Close()
			m.take("x", "door", client.LockOptions{})
			m.ok(m.Node("y").Wipe())
			m.Node("y").Daemon.Name = "x"
			m.Restart("y")
			m.denied("y", "pad", time.Second)
			m.denied("y", "door", 200*time.Millisecond)
			for _, node := range []string{"x", "y"} {
				m.awaitProblem(node, "duplicate_name", true)
				m.fails(75, "also named x", node, "lock", "other", "--timeout", "200ms", "--", "true")
			}
		})
	}
}

// fillDisk makes every write to a node's state fail, until free is called.
func (m lockMesh) fillDisk(node string) (free func()) {
	m.t.Helper()
	filler, err := os.Create(filepath.Join(m.Node(node).StateDir, "filler"))
	m.ok(err)
	defer filler.Close()
	for err == nil {
		_, err = filler.Write(make([]byte, 1<<20))
	}
	return func() { m.ok(os.Remove(filler.Name())) }
}

func TestFullDiskReusesNoFence(t *testing.T) {
	m := startLocks(t)
	m.CLI("x", "locks", "define", "corridor", "--mode", "roaming")
	first := m.take("x", "corridor", client.LockOptions{})
	m.CLI("x", "locks", "release", "corridor")
	free := m.fillDisk("x")

	// The state file has some room of its own, so use it until it must grow.
	last, note := first, strings.Repeat("n", 200)
	for i := 0; ; i++ {
		name := fmt.Sprint("spare", i)
		m.ok(m.Client("a").DefineLock(m.Context(), name, client.LockDefinition{Mode: "sticky"}))
		ctx, cancel := context.WithTimeout(m.Context(), time.Second)
		grant, err := m.Client("x").Lock(ctx, name, client.LockOptions{Note: note})
		if cancel(); err != nil {
			break
		}
		grant.Close()
	}
	m.awaitProblem("x", "disk_full", true)
	m.take("x", "door", client.LockOptions{}) // a leased lock needs no disk
	if grant, err := m.Client("x").Lock(m.Context(), "corridor", client.LockOptions{Timeout: time.Second}); err == nil {
		m.rises(last, grant)
		last = grant
	}

	free()
	m.awaitProblem("x", "disk_full", false)
	if last != first {
		m.CLI("x", "locks", "release", "corridor")
	}
	resumed := m.take("x", "corridor", client.LockOptions{})
	m.rises(last, resumed)
	m.CLI("x", "locks", "release", "corridor")
	m.Restart("x")
	m.rises(resumed, m.take("y", "corridor", client.LockOptions{}))
}

func TestPowerCutsInMidWrite(t *testing.T) {
	m := startLocks(t)
	load := m.startLoad(true)
	for range 2 {
		load.awaitProgress()
		m.powerCut()
	}
	load.awaitProgress()
	load.finish()
}

func TestDamagedOrCopiedStateIsRefused(t *testing.T) {
	m := startLocks(t)
	m.CLI("x", "locks", "define", "corridor", "--mode", "roaming")
	old := m.take("x", "corridor", client.LockOptions{})
	m.Kill("x")
	x := m.Node("x")
	run := func(name string) []string {
		return []string{"run", "--name", name, "--interface", "wlan0", "--key-file", x.KeyFile, "--state-dir", x.StateDir, "--socket", x.Socket}
	}
	m.fails(1, `belongs to node "x"`, "x", run("twin")...)
	file := filepath.Join(x.StateDir, "state.db")
	state, err := os.ReadFile(file)
	m.ok(err)
	m.ok(os.WriteFile(file, bytes.ReplaceAll(state, []byte("corridor"), []byte("corridOr")), 0o600))
	m.fails(1, file+" is damaged", "x", run("x")...)

	// The remedy that it names loses the token, and only an operator replaces that.
	m.ok(os.Remove(file))
	m.Restart("x")
	m.denied("x", "corridor", time.Second)
	m.CLI("y", "locks", "recover", "corridor", "--yes")
	m.rises(old, m.take("x", "corridor", client.LockOptions{}))
}
