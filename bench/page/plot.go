package page

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

// plot has a line of dots for each figure, one for each seed, on a logarithmic axis.
type plot struct {
	File, Title string
	strips      []strip
}

type strip struct {
	label        string
	ours, theirs []float64
	aim          float64 // or 0
}

func plotsOf(lines []line) []plot {
	gains := plot{File: "performance-gains.svg", Title: "Times better than the peers, by seed; bars mark the targets"}
	times := plot{File: "performance-times.svg", Title: "Milliseconds, by seed: circles are manetd, squares the peers"}
	air := plot{File: "performance-air.svg", Title: "Bytes on air, by seed: circles are manetd, squares the peers"}
	for _, l := range lines {
		if l.Gain() == "" {
			continue
		}
		label := l.Row + ": " + l.label
		gains.strips = append(gains.strips, strip{label: label, ours: plottable(l.gains), aim: l.factor})
		both := strip{label: label, ours: plottable(l.ours), theirs: plottable(l.theirs)}
		switch l.unit {
		case "ms":
			times.strips = append(times.strips, both)
		case "B":
			air.strips = append(air.strips, both)
		}
	}
	return slices.DeleteFunc([]plot{gains, times, air}, func(p plot) bool { return len(p.strips) == 0 })
}

func plottable(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 || math.IsInf(v, 0) })
}

// decades returns the powers of ten at the ends of the axis.
func (p plot) decades() (low, high float64) {
	var all []float64
	for _, s := range p.strips {
		all = slices.Concat(all, s.ours, s.theirs, plottable([]float64{s.aim}))
	}
	if len(all) == 0 {
		return 0, 1
	}
	return math.Floor(math.Log10(slices.Min(all))), math.Floor(math.Log10(slices.Max(all))) + 1
}

func (p plot) svg() []byte {
	const width, left, right, top, pitch = 860, 340, 820, 56, 22
	low, high := p.decades()
	x := func(value float64) float64 { return left + (right-left)*(math.Log10(value)-low)/(high-low) }
	bottom := top + pitch*len(p.strips)

	var b bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`, width, bottom+16)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="%d" y="22" text-anchor="middle" font-weight="bold">%s</text>`, width/2, html.EscapeString(p.Title))
	for decade := low; decade <= high; decade++ {
		value := math.Pow(10, decade)
		draw(`<path d="M%.1f %dV%d" stroke="#bbb"/>`, x(value), top, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, x(value), top-6, number(value))
	}
	for i, s := range p.strips {
		y := top + pitch*i + pitch/2
		draw(`<path d="M%d %dH%d" stroke="#eee"/>`, left, y, right)
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+4, html.EscapeString(s.label))
		if s.aim > 0 {
			draw(`<path d="M%.1f %dv16" stroke="black" stroke-width="2"/>`, x(s.aim), y-8)
		}
		for _, value := range s.theirs {
			draw(`<rect x="%.1f" y="%d" width="8" height="8" fill="#d55e00" opacity="0.7"/>`, x(value)-4, y-4)
		}
		for _, value := range s.ours {
			draw(`<circle cx="%.1f" cy="%d" r="4" fill="#0072b2" opacity="0.7"/>`, x(value), y)
		}
	}
	draw(`</svg>`)
	return b.Bytes()
}
