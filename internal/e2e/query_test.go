package e2e

import (
	"strings"
	"testing"

	"manetd/client"
	"manetd/internal/testbed/labtest"
)

func TestQueries(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c")
	mesh.Formed()
	expect := func(code int, args []string, wants ...string) {
		t.Helper()
		r := mesh.Try("a", args...)
		got := strings.Join(strings.Fields(r.Stdout+" "+r.Stderr), " ")
		for _, want := range wants {
			if r.Code != code || !strings.Contains(got, want) {
				t.Errorf("%v exited with %d and printed %q; want %d and %q", args, r.Code, got, code, want)
			}
		}
	}
	words := strings.Fields
	mesh.CLI("a", "set", "battery", "80")
	mesh.CLI("b", "set", "battery", "12", "--ttl", "1h")
	mesh.CLI("c", "set", "state", "=cmd()")

	expect(0, words("query --where battery<20"), "NODE BATTERY b 12 atomic: 3 of 3", "1 matched, 1 did not, 1 without the key", "without the key: c")
	expect(0, words("query battery --aggregate mean"), "battery 46 2")
	expect(0, words("query battery state --csv"), "time,consistency,node,status,battery,state", "atomic,c,matched,,'=cmd()")
	expect(0, words("query battery --hops 1 --json"), `"consistency":"atomic","fraction":1,`, `{"node":"b","value":12,"version":1}`, `"missing":[]`)
	expect(0, words("query nothing --every 100ms --times 2"), "no node that answered has: nothing 20")
	expect(0, words("values"), "battery 1 - 80", "version built in")
	expect(75, words("query battery --require immediate --timeout 400ms"), "was atomic, not immediate")
	expect(1, words("query state --aggregate sum"), "On c: cannot take the sum of state, which is text")
	expect(1, words("query --where state<1"), "failed on c", "string < int")
	expect(1, words("query --where battery<"), "is not valid")
	expect(1, words(`set cargo {"kg":`), "cargo on a is not valid JSON")
	expect(1, []string{"set", "big", strings.Repeat("x", 70000)}, "big on a is over the limit of 4096")

	mesh.CLI("b", "unset", "battery")
	mesh.Kill("c")
	mesh.Until("c to be out of reach", func() bool {
		r, err := mesh.Client("a").Query(t.Context(), client.Query{Key: "battery"})
		if err != nil || len(r.Missing)+len(r.OutOfReach) != 1 {
			t.Fatalf("c is not accounted for in %+v, %v", r, err)
		}
		return len(r.OutOfReach) == 1
	})
	expect(0, words("query battery"), "without the key: b", "out of reach: c (last seen")
}
