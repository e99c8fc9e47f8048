package device

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"manetd/internal/fmath"
	"manetd/internal/proto"
)

const (
	// EarthRadius is the mean radius in metres. On this sphere a distance is
	// within 0.6 % of that on the WGS 84 ellipsoid.
	EarthRadius = 6371008.8

	radian   = math.Pi / 180
	wireUnit = 1e7 // per degree: about a centimetre
)

// Point is a place on the earth, in degrees north and east.
type Point struct{ Lat, Lon float64 }

// Check says why the point is not on the earth.
func (p Point) Check() error {
	if !(math.Abs(p.Lat) <= 90) {
		return fmt.Errorf("latitude %v is out of range: use degrees from -90 to 90, and give the latitude first", p.Lat)
	}
	if !(math.Abs(p.Lon) <= 180) {
		return fmt.Errorf("longitude %v is out of range: use degrees from -180 to 180", p.Lon)
	}
	return nil
}

// ParsePoint reads "LAT,LON".
func ParsePoint(text string) (Point, error) {
	v, err := ParseNumbers(text, "LAT,LON", "48.8584,2.2945")
	if err != nil {
		return Point{}, err
	}
	p := Point{v[0], v[1]}
	return p, p.Check()
}

// ParseNumbers reads as many numbers, with commas between them, as form has.
func ParseNumbers(text, form, example string) ([]float64, error) {
	fields := strings.Split(text, ",")
	numbers, ok := make([]float64, len(fields)), len(fields) == strings.Count(form, ",")+1
	for i := 0; ok && i < len(fields); i++ {
		var err error
		numbers[i], err = strconv.ParseFloat(strings.TrimSpace(fields[i]), 64)
		ok = err == nil
	}
	if !ok {
		return nil, fmt.Errorf("%.80q is not %s: use plain numbers with decimal points, such as %s", text, form, example)
	}
	return numbers, nil
}

// Append writes the point to a message, to the nearest centimetre or so.
func (p Point) Append(w *proto.Writer) {
	w.Uint32(uint32(int32(math.Round(p.Lat * wireUnit))))
	w.Uint32(uint32(int32(math.Round(p.Lon * wireUnit))))
}

// ReadPoint undoes Append.
func ReadPoint(r *proto.Reader) Point {
	p := Point{Lat: float64(int32(r.Uint32())) / wireUnit, Lon: float64(int32(r.Uint32())) / wireUnit}
	if p.Check() != nil {
		r.Fail()
	}
	return p
}

// Distance returns the metres to q along the surface.
func (p Point) Distance(q Point) float64 { return fmath.Hypot(p.Toward(q)) }

// Toward returns where q is on a flat map centred on p, in metres. Distance and
// bearing from p are true on it everywhere, the poles and the date line included.
func (p Point) Toward(q Point) (east, north float64) {
	sinP, cosP := sinCos(p.Lat)
	sinQ, cosQ := sinCos(q.Lat)
	sinD, cosD := sinCos(q.Lon - p.Lon)
	east = float64(cosQ * sinD)
	north = float64(cosP*sinQ) - float64(sinP*cosQ*cosD)
	up := float64(sinP*sinQ) + float64(cosP*cosQ*cosD)
	level := fmath.Hypot(east, north)
	metres := float64(EarthRadius * fmath.Atan2(level, up))
	if level == 0 {
		return 0, metres
	}
	return float64(east / level * metres), float64(north / level * metres)
}

// Shift undoes Toward.
func (p Point) Shift(east, north float64) Point {
	metres := fmath.Hypot(east, north)
	if metres == 0 {
		return p
	}
	up, level := fmath.Cos(metres/EarthRadius), fmath.Sin(metres/EarthRadius)/metres
	east, north = float64(east*level), float64(north*level)
	sinP, cosP := sinCos(p.Lat)
	out := float64(up*cosP) - float64(north*sinP) // from the axis, in p's meridian
	along := float64(up*sinP) + float64(north*cosP)
	return Point{
		Lat: max(-90, min(90, fmath.Atan2(along, fmath.Hypot(east, out))/radian)),
		Lon: math.Remainder(p.Lon+fmath.Atan2(east, out)/radian, 360),
	}
}

func sinCos(degrees float64) (sin, cos float64) {
	angle := float64(degrees * radian)
	return fmath.Sin(angle), fmath.Cos(angle)
}
