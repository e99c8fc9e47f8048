// Package page turns results into docs/performance.md and its plots.
package page

import (
	"bytes"
	_ "embed" // for the page's text
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"manetd/bench/result"
	"manetd/bench/trial"
)

//go:embed performance.tmpl
var layout string

// Past these, the machine may have slowed the daemons or the radio.
const (
	mostBusy = 0.6
	mostLate = 0.01
)

// content is what the layout shows.
type content struct {
	Rows               []trial.Row
	Lines, PeerWins    []line
	Runs               []run
	Missing            []string // rows with no result
	Machines, Versions []string
	Plots              []plot
	Width              []table
}

// run says how a row's figures were taken.
type run struct {
	result.Shape
	Row, Seeds   string
	Changed      bool   // from the row's own shape
	Ours, Theirs string // violations in all seeds
	Busy, Late   string
}

// Write puts the page and its plots in a directory.
func Write(dir string, results []result.Result) error {
	c := content{Rows: trial.Rows}
	for _, row := range trial.Rows {
		c.addRow(row, pairsOf(row.Name, results))
	}
	c.addWidth(results)
	c.Plots = plotsOf(c.Lines)
	var text bytes.Buffer
	if err := template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(layout)).Execute(&text, c); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, p := range c.Plots {
		if err := os.WriteFile(filepath.Join(dir, p.File), p.svg(), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "performance.md"), text.Bytes(), 0o644)
}

func (c *content) addRow(row trial.Row, pairs []pair) {
	if len(pairs) == 0 {
		c.Missing = append(c.Missing, row.Name)
		return
	}
	for _, t := range targets[row.Name] {
		l := lineOf(row.Name, t, pairs)
		if c.Lines = append(c.Lines, l); l.peerWins() {
			c.PeerWins = append(c.PeerWins, l)
		}
	}
	var seeds []string
	for _, p := range pairs {
		seeds = append(seeds, fmt.Sprint(p.ours.Seed))
		c.credit(p.ours)
		c.credit(p.theirs)
	}
	shape, violations := pairs[0].ours.Shape, lineOf(row.Name, target{figure: "violations"}, pairs)
	c.Runs = append(c.Runs, run{
		Shape: shape, Row: row.Name, Seeds: strings.Join(seeds, ", "), Changed: shape != row.Shape,
		Ours: total(violations.ours), Theirs: total(violations.theirs),
		Busy: worst("load.share_cpu_busy", mostBusy, pairs), Late: worst("receptions.share_late", mostLate, pairs),
	})
}

// credit notes the machine and version behind a result that the page shows.
func (c *content) credit(r result.Result) {
	add := func(list *[]string, item string) {
		if item != "" && !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	add(&c.Machines, r.Machine)
	add(&c.Versions, r.Version)
}

func total(values []float64) string {
	if len(values) == 0 {
		return ""
	}
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return number(sum)
}

// worst is the highest share in any trial of either system, in bold if it is too high.
func worst(figure string, most float64, pairs []pair) string {
	l := lineOf("", target{figure: figure}, pairs)
	all := slices.Concat(l.ours, l.theirs)
	if len(all) == 0 {
		return ""
	}
	text := number(100*slices.Max(all)) + " %"
	if slices.Max(all) > most {
		return "**" + text + "**"
	}
	return text
}
