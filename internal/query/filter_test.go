package query

import (
	"strings"
	"testing"
)

func runFilter(text string) (bool, error) {
	f, err := compileFilter(text)
	if err != nil {
		return false, err
	}
	keys := []string{"battery", "state", "cargo", "gps.fix", "type", "tags", "armed"}
	var values []Value
	for _, v := range []string{`15.5`, `"a && b!"`, `{"kg":2,"to":null}`, `3`, `"quad"`, `["x","y"]`, `false`} {
		values = append(values, Value{JSON: []byte(v)})
	}
	return f.matches("n7", keys, values)
}

func TestFilters(t *testing.T) {
	for text, want := range map[string]bool{
		`battery < 20`:                        true,
		`value > 20`:                          false,
		"battery<20&&\r\n!armed":              true,
		`armed == true || node != 'n7'`:       false,
		`state == "a && b!"`:                  true,
		`state == "a \" || b"`:                false,
		`cargo.kg * 2 + 1 == 5.0`:             true,
		`cargo["to"] == null`:                 true,
		`cargo.get("size", 0) > 1`:            false,
		`values["gps.fix"] & 1 == 1`:          true,
		`type == "quad" and len(tags) == 2`:   true,
		`"z" in tags or "y" not in tags`:      false,
		`node.startswith("n") and -battery<0`: true,
	} {
		if got, err := runFilter(text); got != want || err != nil {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}

func TestBadAndCostlyFiltersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`battery <`:                    "not valid",
		`battery = 20`:                 "not valid",
		` `:                            "not valid",
		`battery`:                      "not true or false",
		`state < 20`:                   "string < int",
		`cargo.size > 1`:               "size",
		`battery / 0 > 1`:              "division by zero",
		`state * 1000000000 == ""`:     "takes numbers",
		`tags + tags == []`:            "takes numbers",
		`1 << 500 > 0`:                 "not among the operators",
		`any([1 for x in range(9)])`:   "not allowed",
		`len(range(1000000000)) > 0`:   "may call only",
		`state.replace("a", state)`:    "may call only",
		`max(tags, key=len) == ""`:     "not among the operators",
		`max(*tags) == ""`:             "cannot start",
		strings.Repeat("(", 600) + "1": "limit of 512",
	} {
		if _, err := runFilter(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, not an error about %q", text, err, want)
		}
	}
}
