package page

import (
	"io"
	"math"
	"strconv"
)

// Plot is a chart, as the script function plot takes it.
type Plot struct {
	Title  string   `json:"title"`
	Style  Style    `json:"style"`
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Xs     Values   `json:"xs"` // in rising order
	Series []Series `json:"series"`
}

// Style is how a plot draws its series.
type Style string

// The styles.
const (
	Lines  Style = "lines"
	Points Style = "points"
	Stack  Style = "stack" // bars, each series on top of the one before
)

// Axis is one side of a plot.
type Axis struct {
	Label string    `json:"label"`
	Log   bool      `json:"log"`             // for Y alone; leaves out values that are not positive
	Range []float64 `json:"range,omitempty"` // for X alone: the least and the most, if not the data's
	Names []string  `json:"names,omitempty"` // for X alone: what to call 0, 1, 2 and so on
}

// Series has a value for each of its plot's Xs, and perhaps an interval round it.
type Series struct {
	Label  string `json:"label"`
	Values Values `json:"values"`
	Low    Values `json:"low,omitempty"`
	High   Values `json:"high,omitempty"`
}

// Values holds NaN where there is none.
type Values []float64

// MarshalJSON keeps six digits, which is more than a plot shows.
func (v Values) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, value := range v {
		if i > 0 {
			text = append(text, ',')
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendFloat(text, value, 'g', 6, 64)
		}
	}
	return append(text, ']'), nil
}

// Plotting gives a page's scripts the function plot, of assets/plot.js.
func Plotting() Assets {
	return Assets{files, []string{
		"third_party/uplot/LICENSE", "third_party/uplot/uPlot.iife.min.js", "third_party/uplot/uPlot.min.css", "assets/plot.js",
	}}
}

// WritePlots writes a page that has a heading, a note and plots.
func WritePlots(w io.Writer, title, note string, plots []Plot) error {
	data := struct {
		Note  string `json:"note"`
		Plots []Plot `json:"plots"`
	}{note, append([]Plot{}, plots...)}
	return Write(w, title, data, Plotting(), Assets{files, []string{"assets/plots.js"}})
}
