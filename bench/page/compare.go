package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"manetd/bench/result"
)

// pair is one seed of a row. Without the peers, theirs has no figures.
type pair struct{ ours, theirs result.Result }

// pairsOf returns a row's results in the fullest shape that it was run in: first
// one with the peers, then the largest and longest. It leaves out a seed that
// the peers have still to run, unless they have run none.
func pairsOf(row string, all []result.Result) []pair {
	byKey := map[result.Key]result.Result{}
	for _, r := range all {
		byKey[r.Key] = r
	}
	var pairs []pair
	for _, r := range all {
		if key := r.Key; r.Row == row && r.System == result.Manetd {
			key.System = result.Peers
			pairs = append(pairs, pair{r, byKey[key]})
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	fuller := func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.theirs.System, b.theirs.System), cmp.Compare(a.ours.Nodes, b.ours.Nodes),
			cmp.Compare(a.ours.Duration, b.ours.Duration), cmp.Compare(a.ours.Settle, b.ours.Settle))
	}
	fullest := slices.MaxFunc(pairs, fuller)
	pairs = slices.DeleteFunc(pairs, func(p pair) bool { return fuller(p, fullest) != 0 })
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.ours.Seed, b.ours.Seed) })
	return pairs
}

// line is one figure of one row, with a value for each seed that has it.
type line struct {
	target
	Row                 string
	ours, theirs, gains []float64
	lacking             bool // manetd has no value in some seed, as when nothing was granted
}

func lineOf(row string, t target, pairs []pair) line {
	l := line{target: t, Row: row}
	for _, p := range pairs {
		ours, weHave := p.ours.Figures[t.figure]
		theirs, theyHave := p.theirs.Figures[t.figure]
		if l.lacking = l.lacking || !weHave; weHave {
			l.ours = append(l.ours, ours)
		}
		if theyHave {
			l.theirs = append(l.theirs, theirs)
		}
		if weHave && theyHave {
			l.gains = append(l.gains, t.gain(ours, theirs))
		}
	}
	return l
}

func (l line) Label() string  { return l.label }
func (l line) Ours() string   { return l.spread(l.ours) }
func (l line) Theirs() string { return l.spread(l.theirs) }

// spread is the median, and the range if seeds differ.
func (l line) spread(values []float64) string {
	if len(values) == 0 {
		return ""
	}
	text, low, high := l.show(result.Median(values)), number(slices.Min(values)), number(slices.Max(values))
	if low == high {
		return text
	}
	return fmt.Sprintf("%s (%s–%s)", text, low, high)
}

// Gain is empty for a share, whose ratio says little.
func (l line) Gain() string {
	if len(l.gains) == 0 || l.unit == "" {
		return ""
	}
	return number(result.Median(l.gains)) + "×"
}

func (l line) peerWins() bool { return len(l.gains) > 0 && result.Median(l.gains) < 1 }

// Verdict says whether the aim is met.
func (l line) Verdict() string {
	switch {
	case l.Aim() == "":
		return ""
	case l.lacking:
		return "**no**"
	case l.limit != nil && l.gain(result.Median(l.ours), *l.limit) >= 1:
		return "yes"
	case l.factor > 0 && len(l.gains) == 0:
		return "unknown"
	case l.factor > 0 && result.Median(l.gains) >= l.factor:
		return "yes"
	}
	return "**no**"
}

// number has three digits, or all that stand before the point. A share near 1 has four.
func number(value float64) string {
	if value >= 1000 {
		return fmt.Sprintf("%.0f", value)
	}
	digits := 3
	if value > 0.99 && value < 1 {
		digits = 4
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Summary is a result's chief figures on one line.
func Summary(r result.Result) string {
	var parts []string
	for _, t := range targets[r.Row] {
		if value, ok := r.Figures[t.figure]; ok {
			parts = append(parts, t.label+" "+t.show(value))
		}
	}
	return strings.Join(append(parts, number(r.Figures["violations"])+" violations"), "; ")
}
