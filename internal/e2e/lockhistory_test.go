package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"manetd/client"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/scenario"
)

// tenure is one grant as its client saw it, on the CLOCK_BOOTTIME that all nodes share.
type tenure struct {
	node, lock            string
	slot                  int
	fence                 uint64
	asked, granted, ended time.Duration
}

type slotStep struct {
	take  bool
	fence uint64
}

// slotModel is a mutex whose every taking has a higher fence. Its state is the last step.
var slotModel = porcupine.Model{
	Init: func() any { return slotStep{} },
	Step: func(state, input, _ any) (bool, any) {
		last, next := state.(slotStep), input.(slotStep)
		if next.take {
			return !last.take && next.fence > last.fence, next
		}
		return last.take && next.fence == last.fence, next
	},
}

// checkTenures says which slot's history is not that of a fenced mutex. A slot
// is taken at some instant of its request, and given up just as its tenure ends.
func checkTenures(tenures []tenure) error {
	slots := map[string][]tenure{}
	for _, t := range tenures {
		key := fmt.Sprintf("slot %d of %s", t.slot, t.lock)
		slots[key] = append(slots[key], t)
	}
	for key, tenures := range slots {
		var history []porcupine.Operation
		for _, t := range tenures {
			history = append(history,
				porcupine.Operation{Input: slotStep{true, t.fence}, Call: int64(t.asked), Return: int64(t.granted)},
				porcupine.Operation{Input: slotStep{false, t.fence}, Call: int64(t.ended), Return: int64(t.ended)})
		}
		if result := porcupine.CheckOperationsTimeout(slotModel, history, 5*time.Minute); result != porcupine.Ok {
			return fmt.Errorf("the history of %s is %s: %s", key, result, firstClash(tenures))
		}
	}
	return nil
}

func firstClash(tenures []tenure) string {
	slices.SortFunc(tenures, func(a, b tenure) int { return cmp.Compare(a.fence, b.fence) })
	for i := 1; i < len(tenures); i++ {
		if a, b := tenures[i-1], tenures[i]; a.fence == b.fence || b.granted < a.ended {
			return fmt.Sprintf("%+v, then %+v", a, b)
		}
	}
	return "no two neighbouring fences clash"
}

func TestLockHistoryUnderFaults(t *testing.T) {
	m := startLocks(t, labtest.Set("radio.loss=0.05"))
	load, random := m.startLoad(true), m.World().Stream("nemesis")
	load.awaitProgress()
	faults := []struct {
		name     string
		do, undo func(node string)
	}{
		{"kill -9", m.Kill, m.Restart},
		{"SIGSTOP", m.Freeze, m.Thaw},
		{"partition", func(node string) { m.Partition(node, m.Nodes[random.IntN(len(m.Nodes))].Name) }, func(string) { m.Heal() }},
	}
	// Each kind of fault strikes again and again, whatever the others are doing.
	counts, victims, due := map[string]int{}, make([]string, len(faults)), make([]time.Duration, len(faults))
	for end := m.Now() + soakTime(t, 12*time.Second); m.Now() < end; {
		i := slices.Index(due, slices.Min(due))
		time.Sleep(min(due[i], end) - m.Now())
		longest := 12 * time.Second
		if victims[i] != "" {
			faults[i].undo(victims[i])
			victims[i] = ""
		} else {
			victims[i], longest = m.Nodes[random.IntN(len(m.Nodes))].Name, 8*time.Second
			faults[i].do(victims[i])
			counts[faults[i].name]++
		}
		due[i] = m.Now() + time.Duration(random.Int64N(int64(longest)))
	}
	for i, victim := range victims {
		if victim != "" {
			faults[i].undo(victim)
		}
	}
	t.Log("faults:", counts)
	load.awaitProgress()
	load.finish()
}

// The planted fault is an operator who clears a slot whose holder is still at work.
func TestHistoryCheckerCatchesASecondHolder(t *testing.T) {
	m := startLocks(t)
	m.CLI("a", "locks", "define", "pad", "--mode", "sticky")
	var history []tenure
	take := func(node string) {
		asked := client.Boottime()
		grant := m.take(node, "pad", client.LockOptions{})
		history = append(history, tenure{node: node, lock: "pad", fence: grant.Fence, asked: asked, granted: client.Boottime()})
	}
	take("x")
	m.Partition("x")
	recovered := client.Boottime()
	m.CLI("y", "locks", "recover", "pad", "--yes")
	take("y")
	history[0].ended, history[1].ended = client.Boottime(), client.Boottime()
	if checkTenures(history) == nil {
		t.Error("two holders at once passed")
	}
	history[0].ended = recovered
	m.ok(checkTenures(history))
	history[1].fence = history[0].fence
	if checkTenures(history) == nil {
		t.Error("a reused fence passed")
	}
}

func TestMovingHolderOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	s := scenario.New()
	s.Duration = soakTime(t, 15*time.Second)
	m := lockMesh{labtest.StartScenario(t, s, labtest.Set("nodes.count=12", `nodes.voters=["n1","n2","n3","n4","n5"]`,
		"movement.model=rwp", "movement.speed=10", "movement.width=450", "movement.height=450", "radio.loss=0.05", "settle=0s")), t}
	m.Ready()
	holder := m.Node("n12")
	grant, err := holder.Client.Lock(t.Context(), "door", client.LockOptions{})
	m.ok(err)
	defer grant.Close()
	least, kills := time.Hour, 0
	hold := func(d time.Duration) {
		for end := m.Now() + d; m.Now() < end; time.Sleep(20 * time.Millisecond) {
			least = min(least, grant.Expires()-client.Boottime())
			if err := context.Cause(grant.Context()); err != nil {
				t.Fatalf("at %v, after %d kills, with nodes %v in reach: %v", m.Now(), kills, m.Truth().PartOf(holder.Index), err)
			}
		}
	}
	for end := m.Now() + s.Duration; m.Now() < end; {
		hold(4*time.Second + time.Duration(kills)*137*time.Millisecond) // so that kills fall at all phases of a renewal
		leader := m.leader(holder.Name)
		m.Kill(leader)
		kills++
		hold(7 * time.Second)
		m.Restart(leader)
		hold(4 * time.Second)
	}
	t.Logf("held through %d kills of the leader; the grant never had less than %v left", kills, least.Round(time.Millisecond))
}
