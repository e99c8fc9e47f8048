package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/lease"
)

// pastALease is long enough for a lost leased slot to be granted again.
const pastALease = lease.Length + 2*time.Second

func TestKeptSlotOutlastsPowerCuts(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"sticky", "roaming"} {
		t.Run(mode, func(t *testing.T) {
			m := startLocks(t)
			m.CLI("a", "locks", "define", "pad", "--mode", mode)
			land := []string{"lock", "pad", "--mode", mode, "--", "sh", "-c", "echo $MANETD_SLOT $MANETD_FENCE"}
			landed := m.CLI("x", land...)
			m.CLI("x", "leave")
			m.powerCut()
			m.Kill("x")
			m.denied("y", "pad", pastALease)

			m.Partition("x")
			m.Restart("x")
			if again := m.CLI("x", land...); again != landed {
				t.Errorf("the owner had slot and fence %q, and after a reboot out of reach %q", landed, again)
			}
			m.CLI("x", "locks", "release", "pad")
			m.Restart("x")
			m.Heal()
			next := m.take("y", "pad", client.LockOptions{})
			var slot, fence uint64
			if _, err := fmt.Sscan(landed, &slot, &fence); err != nil || next.Fence <= fence {
				t.Errorf("fence %d came after %q", next.Fence, landed)
			}
		})
	}
}

func TestWaysToReleaseAStickySlot(t *testing.T) {
	m := startLocks(t)
	m.CLI("x", "locks", "define", "pad", "--mode", "sticky")
	m.CLI("x", "locks", "define", "pad", "--slots", "1") // it stays sticky
	m.fails(1, "", "x", "lock", "pad", "--release-on-success", "--", "false")
	m.denied("y", "pad", 300*time.Millisecond)
	m.CLI("x", "lock", "pad", "--release-on-success", "--", "true")

	// A command may release its own slot and carry on, but is stopped if another program does.
	m.CLI("y", "lock", "pad", "--release-on-success", "--", "sh", "-c", "manetd locks release pad && sleep 0.3")
	job := m.Spawn("x", "manetd", "lock", "pad", "--", "sh", "-c", "echo landed; sleep 600")
	job.WaitOutput("landed")
	m.CLI("x", "locks", "release", "pad")
	if r := job.Wait(); r.Code != 76 {
		t.Errorf("a job whose slot was released ended with %+v", r)
	}
}

func TestOperatorRecoversASlot(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"sticky", "roaming"} {
		t.Run(mode, func(t *testing.T) {
			m := startLocks(t)
			m.CLI("a", "locks", "define", "pad", "--mode", mode)
			old := m.take("x", "pad", client.LockOptions{})
			m.Partition("x")
			m.fails(1, "two holders at once", "y", "locks", "recover", "pad")
			m.denied("y", "pad", 300*time.Millisecond)
			m.ok(old.Context().Err())

			m.CLI("y", "locks", "recover", "pad", "--yes")
			m.rises(old, m.take("y", "pad", client.LockOptions{}))
			m.Heal()
			m.Until("the old holder is told", func() bool { return old.Context().Err() != nil })
		})
	}
}

func TestRoamingLockWorksWithoutVoters(t *testing.T) {
	m := startLocks(t)
	m.CLI("a", "locks", "define", "corridor", "--mode", "roaming", "--home", "x")
	atHome := func(l client.LockInfo) bool { return len(l.Idle) == 1 && l.Idle[0].Node == "x" }
	m.awaitLock("y", "corridor", atHome)
	m.Join("x", "y")
	for _, voter := range strings.Fields("a b c") {
		m.Kill(voter)
	}
	m.Restart("x")
	m.Restart("y")
	m.CLI("y", "lock", "corridor", "--release-on-success", "--", "true")
	m.awaitLock("y", "corridor", atHome)
}
