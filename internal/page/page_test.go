package page_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"manetd/internal/page"
	"manetd/internal/testbed/browser"
)

const markup = `</script></title><img src="x" onerror="console.error('ran')"><!-- &amp; 100%s`

func TestPlotsShowAnyTextAndMissingValues(t *testing.T) {
	xs, none := page.Values{0, 1, 2}, math.NaN()
	series := []page.Series{
		{Label: markup, Values: page.Values{1, none, 30}, Low: page.Values{-1, none, 20}, High: page.Values{3, none, 40}},
		{Label: "plain", Values: page.Values{0, 5, 12}},
	}
	plots := []page.Plot{
		{Title: markup, X: page.Axis{Label: markup}, Xs: xs, Series: series},
		{Title: "named", Style: page.Points, X: page.Axis{Names: []string{"a", "b", "c"}}, Y: page.Axis{Log: true}, Xs: xs, Series: series},
		{Title: "stack", Style: page.Stack, Xs: xs, Series: []page.Series{series[1], series[1]}},
		{Title: "empty", Y: page.Axis{Log: true}, Xs: page.Values{1}, Series: []page.Series{{Values: page.Values{none}}}},
	}
	var out bytes.Buffer
	if err := page.WritePlots(&out, markup, markup, plots); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "plots.html")
	if err := os.WriteFile(path, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	tab := browser.Open(t, "file://"+path)
	for _, selector := range []string{"h1", "header .quiet", ".plot h2", ".u-legend"} {
		tab.Expect(selector, markup)
	}
	tab.Until("document.querySelectorAll('.plot canvas').length === 4 && !document.querySelector('img')")
	tab.ClickAlong(".u-over", 0.97)
	tab.Expect(".u-legend", "30 (20 to 40)", "12")
	tab.Screenshot("plots")

	// The policy stops a script that is not the page's own, and the test's browser notices.
	browser.Eval[bool](tab, "!!document.body.appendChild(el('script', {}, 'document.title = 1'))")
	for complaints := ""; !strings.Contains(complaints, "Content Security Policy"); complaints += strings.Join(tab.Complaints(), "") {
		if browser.Eval[string](tab, "document.title") != markup {
			t.Fatal("an added script ran")
		}
	}
}
