package mobility

import (
	"math"
	"slices"
)

// Index finds the points near a point by sorting them into square cells.
// The zero Index is ready for Reset, which reuses its memory.
type Index struct {
	points        []Point
	reach         float64
	corner        Point
	side          float64
	columns, rows int
	starts        []int32 // where each cell begins in sorted
	sorted        []int32
}

// Reset indexes the points, which must not change until the next Reset.
func (x *Index) Reset(points []Point, reach float64) {
	x.points, x.reach = points, reach
	if len(points) == 0 {
		return
	}
	lo, hi := points[0], points[0]
	for _, p := range points {
		lo, hi = Point{min(lo.X, p.X), min(lo.Y, p.Y)}, Point{max(hi.X, p.X), max(hi.Y, p.Y)}
	}
	// Cells grow beyond the reach where a sparse field would need too many.
	x.corner, x.side = lo, max(reach, 1, max(hi.X-lo.X, hi.Y-lo.Y)/math.Sqrt(float64(4*len(points))))
	column, row := x.cell(hi)
	x.columns, x.rows = column+1, row+1

	cells := x.columns * x.rows
	x.starts = slices.Grow(x.starts[:0], cells+1)[:cells+1]
	x.sorted = slices.Grow(x.sorted[:0], len(points))[:len(points)]
	clear(x.starts)
	for _, p := range points {
		column, row := x.cell(p)
		x.starts[row*x.columns+column]++
	}
	for c := range cells {
		x.starts[c+1] += x.starts[c]
	}
	for i, p := range slices.Backward(points) {
		column, row := x.cell(p)
		start := &x.starts[row*x.columns+column]
		*start--
		x.sorted[*start] = int32(i)
	}
}

func (x *Index) cell(p Point) (column, row int) {
	return int((p.X - x.corner.X) / x.side), int((p.Y - x.corner.Y) / x.side)
}

// Near appends the other points that are within reach of point i.
func (x *Index) Near(found []int, i int) []int {
	p := x.points[i]
	column, row := x.cell(p)
	left, right := max(column-1, 0), min(column+2, x.columns)
	for r := max(row-1, 0); r < min(row+2, x.rows); r++ {
		for _, j := range x.sorted[x.starts[r*x.columns+left]:x.starts[r*x.columns+right]] {
			dx, dy := x.points[j].X-p.X, x.points[j].Y-p.Y
			if float64(dx*dx)+float64(dy*dy) <= x.reach*x.reach && int(j) != i {
				found = append(found, int(j))
			}
		}
	}
	return found
}
