package mobility

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/proto"
	"manetd/internal/testbed/budget"
)

// Node 7 sets off east at 1 s, turns north half way, and is stopped at 8 s.
const setdest = `set god_ [God instance]
$ns_ at 6.0 "$node_(7) setdest 50.0 100.0 5.0"
$ns_ at 1.0 "$node_(7) setdest 100.0 0.0 10.0"
# $ns_ at 2.0 "$node_(7) setdest 999 999 99"
$ns_ at 8.0 "$node_(7) setdest 0 0 0.0"
$ns_ at 3.0 "$god_ set-dist 3 7 1"
$ns_ at 4.0 "$node_(3) set X_ 20"
  $node_(7)   set X_ 0.0	# a remark
  $node_(7)   set Y_ 0.0
$node_(3) set X_ 5; $node_(3) set Y_ -8.25
$node_(3) set Z_ 0.0
`

const bonnMotion = "0 5 -8.25 4 5 -8.25 4 20 -8.25\n0 0 0 1 0 0 6 50 0 8 50 10\n"

const netJSON = `{"type": "NetworkGraph", "metric": "etx ",
"nodes": [{"id": "10.0.0.1"}, {"id": "roof top"}, {"id": "roof_top"}, {"id": "alone"}],
"links": [{"source": "10.0.0.1", "target": "roof top", "cost": 4}, {"source": "roof_top", "target": "10.0.0.1"}]}`

const meshnetLab = `{"nodes": [{"id": 0}, {"id": "1"}], "links": [{"source": 1, "target": 2}]}`

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func mustParse(t *testing.T, text string) *Plan {
	t.Helper()
	plan, err := Parse("file", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestMovementFilesHoweverSaved(t *testing.T) {
	for format, text := range map[string]string{"ns-2": setdest, "BonnMotion": bonnMotion} {
		for how, saved := range map[string]string{
			"clean": text, "gzip": zipped(text), "upper case": strings.ToUpper(text),
			"CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":           strings.ReplaceAll(text, "\n", "\r"),
			"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
			"spaced":       "# title\n\n" + strings.NewReplacer(" ", "\t ", "\n", " \n\n").Replace(text),
		} {
			plan := mustParse(t, saved)
			field := NewField(plan)
			got := fmt.Sprint(plan.Format, " ", len(plan.Names), " ", plan.Length)
			for _, at := range []float64{0, 3, 7, 100, 4} {
				points, _ := field.Positions(seconds(at))
				got += fmt.Sprintf(" %.4g", points)
			}
			want := format + " 2 8s [{5 -8.25} {0 0}] [{5 -8.25} {20 0}] [{20 -8.25} {50 5}] [{20 -8.25} {50 10}] [{20 -8.25} {30 0}]"
			if got != want {
				t.Errorf("%s:\n got %s\nwant %s", how, got, want)
			}
		}
	}
	if names := mustParse(t, setdest).Names; !slices.Equal(names, []string{"n3", "n7"}) {
		t.Errorf("names are %v", names)
	}
	if plan := mustParse(t, "#3D\n0 1 2 3 5 6 7 8\n"); NewField(plan).Position(0, time.Hour) != (Point{6, 7}) || len(plan.Notes) != 1 {
		t.Errorf("3D file gave %+v", plan)
	}
}

func TestTopologies(t *testing.T) {
	for text, want := range map[string]string{
		netJSON:    "NetJSON [10.0.0.1 roof_top_1 roof_top alone] [{0 1 false 4} {2 0 false 0}] 1",
		meshnetLab: "meshnet-lab [1 2] [{0 1 false 0}] 2",
	} {
		plan := mustParse(t, text)
		if got := fmt.Sprint(plan.Format, " ", plan.Names, plan.Edges, len(plan.Notes)); got != want || !plan.Fixed() {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                  "file: it is empty",
		"// mine\n" + meshnetLab:               "file:1: invalid character '/'",
		"hello":                                "file: the format is not known",
		zipped(setdest)[:40]:                   "file: cannot unpack",
		"\r\n$node_(1) set X_ 1,5":             `file:2: coordinate "1,5" is not a number`,
		"$node_(1) set X_ NaN":                 "file:1: coordinate",
		"$node_(1) set X_ 1":                   "node 1 has no start position",
		`$ns_ at 1 "$node_(1) setdest 1 2`:     "file:1: this is not a movement",
		`$ns_ at 1 "$node_(1) setdest 1 2 -3"`: "speed -3 is out of range",
		"0 1 2\n0 1 2 3":                       "file:2: the line has 4 numbers",
		"5 1 2 4 1 2":                          "file:1: time goes back",
		"My run\n0 1 2":                        "start the line with #",
		strings.Repeat("0 1 2\n", MaxNodes+1):  "more than 10000 nodes",
		"{\n\"links\": [,]}":                   "file:2: invalid character",
		"{\n\n\"links\": 3}":                   "file:3: links cannot be a JSON number",
		`{"links": [{"source": "a"}]}`:         "link 1 of the list lacks an end",
		`{"type": "DeviceConfiguration"}`:      "NetworkGraph",
		`{"links": [{"cost": "n/a"}]}`:         `the cost "n/a" is not a number`,
		`{"links": []}`:                        "there are no nodes",
		`{"a":` + strings.Repeat("[", 100_000): "max depth",
	} {
		if _, err := Parse("file", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestHugeGraphsAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	const many = MaxEdges + 1
	for text, mebibytes := range map[string]uint64{
		`{"links": [` + strings.Repeat("0,", many) + "0]}":                   32,
		`{"links": [], "nodes": [` + strings.Repeat("0,", many) + "0]}":      32,
		`{"collection": [{"links": [` + strings.Repeat("0,", many) + "0]}]}": 32,
		"graph {a" + strings.Repeat("--b--a", many) + "}":                    512,
	} {
		t.Run(text[:20], func(t *testing.T) {
			budget.Limit(t, mebibytes)
			if _, err := Parse("file", []byte(text)); err == nil || !strings.Contains(err.Error(), "which is the limit") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestParseGraph(t *testing.T) {
	plan, err := ParseGraph("a-b-c, c>d\ne")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Names, plan.Edges); got != "[a b c d e] [{0 1 false 0} {1 2 false 0} {2 3 true 0}]" {
		t.Error(got)
	}
	for _, bad := range []string{"", "a-", "a-a", "a->b", "a<b"} {
		if _, err := ParseGraph(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func checkPlan(t *testing.T, plan *Plan) {
	t.Helper()
	if len(slices.Compact(slices.Sorted(slices.Values(plan.Names)))) != len(plan.Names) {
		t.Fatalf("names repeat: %q", plan.Names)
	}
	for _, name := range plan.Names {
		if err := proto.CheckName("node", name); err != nil {
			t.Fatal(err)
		}
	}
	for _, e := range plan.Edges {
		if e.From == e.To || max(e.From, e.To) >= len(plan.Names) {
			t.Fatalf("edge %v", e)
		}
	}
	field := NewField(plan)
	for _, at := range []time.Duration{0, plan.Length / 3, plan.Length, MaxTime} {
		points, _ := field.Positions(at)
		for _, p := range points {
			if !(math.Abs(p.X)+math.Abs(p.Y) < 3*MaxCoordinate) {
				t.Fatalf("position %v at %v", p, at)
			}
		}
		InRange(points, 250)
	}
}

func FuzzTrace(f *testing.F) {
	for _, text := range []string{setdest, bonnMotion, netJSON, meshnetLab, zipped(bonnMotion), "a-b c>d", "#3D\n0 1 2 3 5 6 7 8\n",
		`{"type": "NetworkCollection", "collection": [` + netJSON + `]}`, "strict digraph g { rankdir=LR; a -> \"b 2\" -- -1.5 [etx=2] /* c */ # d\n}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		budget.Limit(t, 16+uint64(len(text))>>4) // gzip packs up to a thousand to one
		if plan, err := Parse("file", []byte(text)); err == nil {
			checkPlan(t, plan)
		}
		if plan, err := ParseGraph(text); err == nil {
			checkPlan(t, plan)
		}
	})
}
