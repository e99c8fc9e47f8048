package need

import (
	"fmt"
	"strings"
	"testing"
)

// outcome records the first way in which a test was ended.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) end(how, format string, args []any) {
	if o.ended == "" {
		o.ended = how + ": " + fmt.Sprintf(format, args...)
	}
}

func (o *outcome) Fatalf(format string, args ...any) { o.end("fail", format, args) }
func (o *outcome) Skipf(format string, args ...any)  { o.end("skip", format, args) }

func TestMissingProgramSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		o := &outcome{TB: t}
		Program(o, "no-such-program")
		if !strings.HasPrefix(o.ended, want+": needs the program no-such-program") {
			t.Errorf("CI=%q: got %q, want a %s that names the program", ci, o.ended, want)
		}
	}
}
