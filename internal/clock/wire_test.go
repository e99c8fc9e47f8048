package clock

import (
	"reflect"
	"testing"

	"manetd/internal/proto"
)

func sampleReport() report {
	const at = 1 << 40
	r := report{
		account: account{mesh: line{at, 1893456000e9, -41234}, spread: spread{value: square(3000), rate: square(40)}},
		claim:   claim{reign{7, 2}, 5, 99, 1, 30, 17}, below: 400 * micro, above: 900 * micro, stray: 12 * ppm,
		ask: true, witness: 9, outdated: edition{6, 3},
	}
	r.stamps = []stamp{{3, 1000, at - 5*tick}, {3, 985, at - 900000*tick}, {4, 1, at}}
	r.witnessed = account{mesh: line{tick, -5, 0}, stamps: []stamp{{8, 77, 0}}}
	return r
}

func TestReportSurvivesTheWireWithLimitsRoundedOutwards(t *testing.T) {
	want := sampleReport()
	var got report
	if err := got.decode(append(want.encode(), "a later release's field"...)); err != nil {
		t.Fatal(err)
	}
	want.below, want.above, want.stray = want.below+micro, want.above+micro, want.stray+ppm
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestCutReportIsMalformed(t *testing.T) {
	r := sampleReport()
	body := r.encode()
	for n := range body {
		if new(report).decode(body[:n]) == nil {
			t.Errorf("accepted the first %d of %d bytes", n, len(body))
		}
	}
}

func TestAccountRefusesWhatTheWireCannotHold(t *testing.T) {
	const at = 1 << 40
	for name, next := range map[string]stamp{
		"the same frame":      {3, 100, at - tick},
		"too many frames ago": {3, 100 - maxFrameGap - 1, at - tick},
		"too long before":     {3, 99, at - (maxStampTicks+1)*tick},
		"out of order":        {3, 99, at + tick},
	} {
		a := account{mesh: line{at: at}, stamps: []stamp{{3, 100, at}}}
		if a.add(next) {
			t.Errorf("took a stamp that is %s", name)
		}
	}
}

func FuzzReport(f *testing.F) {
	r := sampleReport()
	f.Add(r.encode())
	f.Fuzz(func(t *testing.T, body []byte) {
		var r report
		if r.decode(body) == nil && (len(r.stamps) > len(body) || r.below < 0 || r.above < 0 || r.mesh.at <= proto.Time(0)) {
			t.Errorf("accepted %+v", r)
		}
	})
}
