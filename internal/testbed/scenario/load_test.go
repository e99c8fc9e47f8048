package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func build(text string, settings ...string) (*World, error) {
	s, err := Parse("s.toml", []byte(text))
	if err != nil {
		return nil, err
	}
	if err := s.Set(settings...); err != nil {
		return nil, err
	}
	return s.Build()
}

func mustBuild(t *testing.T, text string, settings ...string) *World {
	t.Helper()
	w, err := build(text, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestShippedScenariosBuild(t *testing.T) {
	paths, _ := filepath.Glob("../../../configs/scenarios/*.toml")
	if len(paths) == 0 {
		t.Fatal("no scenarios found")
	}
	for _, path := range paths {
		s, err := Load(path)
		if err == nil {
			_, err = s.Build()
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestErrorsGiveLineKeyAndFix(t *testing.T) {
	const two = "[[fault]]\nkind = 'heal'\n[[fault]]\n"
	for text, want := range map[string]string{
		"\n[radio]\nlos = 0.1":                     "s.toml:3: radio.los: there is no such key: did you mean loss?",
		"[Radio]":                                  "s.toml:1: Radio: there is no such key: did you mean radio?",
		"radio = {loss = 5}":                       "s.toml:1: radio.loss: 5 is out of range: use 0 to 1",
		"radio.loss = nan":                         "NaN is out of range",
		"radio.loss = '5%'":                        `"5%" does not fit here: write a number`,
		"\r\n\r\nduration = 30":                    "s.toml:3: duration: 30 does not fit here: write a time with its unit",
		"\nduration = 30s":                         "s.toml:2: ",
		"seed = 1\nseed = 2":                       "s.toml:2: ",
		"# old\r\rseed =\u00a01":                   "s.toml:3: the line has a no-break space",
		"seed = -1":                                "whole number",
		"[fault]\nkind = 'heal'":                   "s.toml:1: fault: this is a list",
		"[[lock]]":                                 "single brackets",
		two + "kind = 'crsh'":                      "s.toml:4: fault.2.kind: \"crsh\" is not known: did you mean crash?",
		two + "kind = 'crash'":                     "s.toml:3: fault.2.nodes: a crash fault needs this key",
		two + "kind = 'crash'\nnodes = 'x'":        `s.toml:5: fault.2.nodes: there is no node "x"`,
		two + "kind = 'heal'\nfor = '1s'":          "s.toml:5: fault.2.for: it means nothing in a heal fault",
		two + "kind = 'partition'\nflap = '1ns'":   "s.toml:3: fault.2: the faults come to over",
		"faults.rate = 1000":                       "faults.rate: the faults come to over",
		"nodes.names = ['a', 'a']":                 "a is listed twice",
		"nodes.names = ['a b']":                    "not valid",
		"nodes.count = 10001":                      "use 0 to 10000",
		"[movement]\ngraph = 'a-b'\nmodel = 'rwp'": "s.toml:1: movement: it has more than one",
		"[movement]\ntrace = 'absent'":             "s.toml:2: movement.trace: open absent",
		"[movement]\nwidth = 1e6":                  "shrink the field",
		"[[link]]\nnodes = ['n1']":                 "two ends",
		"\"\\u001b\" = 1":                          `\x1b: there is no such key`,
	} {
		if _, err := build(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestChoicesInAnyCaseAndOldLineEnds(t *testing.T) {
	w := mustBuild(t, "# mine\r[faults]\rkinds = ['Crash']\r[lock]\rmode = 'STICKY'\rname = 'Door'\r")
	if w.Faults.Kinds[0] != "crash" || w.Lock.Mode != "sticky" || w.Lock.Name != "Door" {
		t.Errorf("got %v and %+v", w.Faults.Kinds, w.Lock)
	}
}

func TestThousandsOfKeysAreRefusedUndecoded(t *testing.T) {
	for form, around := range map[string]string{"k%d = 1\n": "%s", "[k%d]\n": "%s", "k%d = 1, ": "a = [{%s z = 1}]"} {
		var keys []byte
		for i := range maxKeys + 1 {
			keys = fmt.Appendf(keys, form, i)
		}
		if _, err := build(fmt.Sprintf(around, keys)); err == nil || !strings.Contains(err.Error(), "over 1000 different keys") {
			t.Errorf("%q: got %v", form, err)
		}
	}
}

func TestEmptyAndHugeFilesAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.toml")
	for size, want := range map[int]string{0: "it is empty", MaxFileSize + 1: "limit of 1 MiB"} {
		if err := os.WriteFile(path, []byte(strings.Repeat("#", size)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSetChangesOnlyItsOwnCopy(t *testing.T) {
	const text = "\ufeff[lock]\r\nrate = 3\r\n[[fault]]\r\nkind = 'heal'\r\n"
	original, err := Parse("s.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s := *original
	if err := s.Set("lock.slots=2", "lock.name=7", "fault.1.at = 5s", "fault.2.kind=heal", "nodes.voters=n1,n2", "broadcast=on", "radio.collisions=true"); err != nil {
		t.Fatal(err)
	}
	if s.Lock.Slots != 2 || s.Lock.Rate != 3 || s.Lock.Name != "7" || s.Fault[0].At != 5*time.Second || len(s.Fault) != 2 ||
		len(s.Nodes.Voters) != 2 || s.Broadcast.Size != 200 || !s.Radio.Collisions {
		t.Errorf("got %+v", s)
	}
	if err := s.Set("lock=off"); err != nil || s.Lock != nil {
		t.Errorf("the lock is still there: %v", err)
	}
	if again, _ := Parse("s.toml", []byte(text)); !reflect.DeepEqual(original, again) {
		t.Errorf("the original became %+v", original)
	}
	for setting, want := range map[string]string{
		"lock.rate":     "has no value",
		"lock.rate=-1":  "setting lock.rate: -1 is out of range",
		"fault.5.at=1s": "use 2 to add one",
		"seed.x=1":      "does not fit",
	} {
		if _, err := build(text, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}

func TestSettingAGraphReplacesTheModel(t *testing.T) {
	if w := mustBuild(t, "nodes.count = 9\nmovement.model = 'rwp'", "movement.graph=a-b"); len(w.Nodes) != 2 {
		t.Errorf("nodes are %v", w.Nodes)
	}
}

func TestTraceIsFoundBesideItsScenarioAndGivesVoters(t *testing.T) {
	dir := t.TempDir()
	// Node 0 is alone, and node 1 soon leaves the other three.
	trace := "0 9000 0\n0 0 0 89.5 0 9000\n0 10 0\n0 20 0\n0 30 0\n"
	if err := os.WriteFile(filepath.Join(dir, "walk"), []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Parse(filepath.Join(dir, "s.toml"), []byte("movement.trace = 'walk'"))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []*Scenario{s, FromTrace(filepath.Join(dir, "walk"))} {
		w, err := s.Build()
		if err != nil {
			t.Fatal(err)
		}
		if strings.Join(w.Voters, " ") != "n2 n3 n4" || w.Duration != 90*time.Second {
			t.Errorf("voters %v, duration %v", w.Voters, w.Duration)
		}
	}
}
