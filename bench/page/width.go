package page

import (
	"fmt"
	"slices"
	"strings"

	"manetd/bench/result"
	"manetd/bench/width"
)

// table is the lines of a Markdown table.
type table []string

func (t *table) add(cells ...string) { *t = append(*t, "| "+strings.Join(cells, " | ")+" |") }

func (c *content) addWidth(results []result.Result) {
	c.addTimings(results, width.MeshRow, width.FeatureNames(), width.Ways)
	c.addTimings(results, width.TraceRow, width.TraceNames(), []string{width.CLI})
}

// addTimings makes a table with a line for each feature, and a column for each size and way.
func (c *content) addTimings(all []result.Result, row string, features, ways []string) {
	sizes := slices.DeleteFunc(slices.Clone(all), func(r result.Result) bool { return r.Row != row })
	if len(sizes) == 0 {
		return
	}
	slices.SortFunc(sizes, func(a, b result.Result) int { return a.Nodes - b.Nodes })
	head := []string{"Median, ms"}
	for _, r := range sizes {
		c.credit(r)
		for _, way := range ways {
			head = append(head, fmt.Sprintf("%s, %d nodes", way, r.Nodes))
		}
	}
	var t table
	t.add(head...)
	t = append(t, "|---|"+strings.Repeat("--:|", len(head)-1))
	for _, feature := range features {
		cells := []string{feature}
		for _, r := range sizes {
			for _, way := range ways {
				cells = append(cells, timing(r, width.Figure(feature, way)))
			}
		}
		t.add(cells...)
	}
	c.Width = append(c.Width, t)
}

func timing(r result.Result, figure string) string {
	switch ms, ok := r.Figures[figure]; {
	case !ok:
		return ""
	case ms == width.Failed:
		return "**failed**"
	default:
		return number(ms)
	}
}
