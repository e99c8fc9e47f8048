package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func simulate(args ...string) (string, error) {
	var out strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"sim"}, args...))
	err := root.Execute()
	return out.String(), err
}

func TestSimRunPrintsItsCounts(t *testing.T) {
	out, err := simulate("run", "--graph", "a-b b-c", "--duration", "10s", "--json")
	var counts struct{ Nodes, Grants, Violations int }
	if err != nil || json.Unmarshal([]byte(out), &counts) != nil || counts.Nodes != 3 || counts.Grants == 0 || counts.Violations != 0 {
		t.Errorf("error %v, output %s", err, out)
	}
}

// Clocks that drift far past the bound void the lock's promise.
func TestSimRunFailsOnAViolationAndNamesTheSeed(t *testing.T) {
	out, err := simulate("run", "testdata/wild-clocks.toml", "--seed", "9")
	if err == nil || !strings.Contains(err.Error(), "seed 9") || !strings.Contains(out, "overlap at") {
		t.Errorf("error %v, output %s", err, out)
	}
}

func TestSimRefusesBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"run --trace no-such-file":           "no-such-file",
		"run --range -1":                     "range",
		"run --set lock.slots=0":             "lock.slots",
		"run --set lock.algorithm=bakery":    "bakery",
		"campaign --seeds 0":                 "--seeds",
		"campaign --seeds 2 --log":           "--log",
		"campaign --faults crash,flood":      "flood",
		"campaign --mode fast":               "fast",
		"campaign --algorithm bakery":        "bakery",
		"campaign --seeds 1 --duration -10s": "duration",
	} {
		if _, err := simulate(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("sim %s: want an error that names %q, got %v", args, want, err)
		}
	}
}

func TestReplayCommandKeepsWhatShapesATrial(t *testing.T) {
	cmd, _, err := rootCommand().Find([]string{"sim", "campaign"})
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.ParseFlags(strings.Fields("--seeds 99 --json --mode sticky --duration 1m")); err != nil {
		t.Fatal(err)
	}
	const want = "manetd sim campaign --from 7 --seeds 1 --log --duration=1m0s --mode=sticky"
	if got := replayCommand(cmd, 7); got != want {
		t.Errorf("got %q", got)
	}
}
