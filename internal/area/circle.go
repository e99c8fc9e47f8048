package area

import (
	"fmt"
	"math"

	"manetd/internal/device"
)

// MaxRadius is half way round the earth, in metres.
const MaxRadius = 20_016_000

// Circle is a part of the earth's surface.
type Circle struct {
	Centre device.Point
	Radius float64 // metres
}

// ParseCircle reads "LAT,LON,METRES".
func ParseCircle(text string) (Circle, error) {
	v, err := device.ParseNumbers(text, "LAT,LON,METRES", "48.8584,2.2945,300")
	if err != nil {
		return Circle{}, err
	}
	c := Circle{device.Point{Lat: v[0], Lon: v[1]}, v[2]}
	return c, c.Check()
}

// Check says why nothing can be sent to the circle.
func (c Circle) Check() error {
	if err := c.Centre.Check(); err != nil {
		return err
	}
	if !(c.Radius > 0 && c.Radius <= MaxRadius) {
		return fmt.Errorf("the radius is %v: use metres above 0 and at most %d", c.Radius, MaxRadius)
	}
	return nil
}

// Contains reports whether a point is inside or on the edge.
func (c Circle) Contains(p device.Point) bool { return c.Centre.Distance(p) <= c.Radius }

// A radius travels in whole centimetres, rounded up.
const radiusUnit = 100

func (c Circle) wireRadius() uint64 {
	return uint64(max(math.Ceil(float64(c.Radius*radiusUnit)-1e-6), 1))
}
