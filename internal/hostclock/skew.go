package hostclock

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"manetd/internal/proto"
)

// SkewVariable is the environment variable that gives a test host a clock of its own.
const SkewVariable = "MANETD_CLOCK_SKEW"

const (
	maxOffset = 10 * 365 * 24 * time.Hour
	maxPPM    = 100_000
)

// Skew is how the local clock differs from the host's: by Offset at the host's
// boot, and by PPM millionths of the time since.
type Skew struct {
	Offset time.Duration
	PPM    float64
}

// ParseSkew reads text such as "offset=1.5s,ppm=40". Either part may be left out.
func ParseSkew(text string) (Skew, error) {
	var s Skew
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		key, value, _ := strings.Cut(part, "=")
		var err error
		switch key {
		case "offset":
			s.Offset, err = time.ParseDuration(value)
		case "ppm":
			s.PPM, err = strconv.ParseFloat(value, 64)
		default:
			err = strconv.ErrSyntax
		}
		if err != nil || s.Offset.Abs() > maxOffset || math.IsNaN(s.PPM) || math.Abs(s.PPM) > maxPPM {
			return Skew{}, fmt.Errorf("%s: cannot use %q: write it as offset=1.5s,ppm=40, within 10 years and %d ppm", SkewVariable, part, maxPPM)
		}
	}
	return s, nil
}

func (s Skew) apply(boot int64) proto.Time {
	return proto.Time(boot + int64(s.Offset) + int64(float64(boot)*s.PPM/1e6))
}

func (s Skew) remove(t proto.Time) int64 {
	drifted := int64(t) - int64(s.Offset)
	return drifted - int64(float64(drifted)*s.PPM/(1e6+s.PPM))
}
