package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
)

// queryOutput prints the results of one query command.
type queryOutput struct {
	cmd       *cobra.Command
	csv       bool
	repeating bool
	printed   bool
}

func (o *queryOutput) print(r client.QueryResult) error {
	first := !o.printed
	o.printed = true
	w, now := o.cmd.OutOrStdout(), time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	switch {
	case wantsJSON(o.cmd):
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(w, safeJSON(string(line)))
		return err
	case o.csv:
		records := csvRecords(r, now)
		if !first {
			records = records[1:]
		}
		// The summary stays out of the table, but must not be lost.
		writeSummary(o.cmd.ErrOrStderr(), r)
		return csv.NewWriter(w).WriteAll(records)
	case o.repeating && first:
		fmt.Fprintln(w, now)
	case o.repeating:
		fmt.Fprintln(w, "\n"+now)
	}
	if err := writeResultTable(w, r); err != nil {
		return err
	}
	writeSummary(w, r)
	return nil
}

func writeResultTable(w io.Writer, r client.QueryResult) error {
	t := newTable(w)
	switch {
	case len(r.Aggregates) > 0:
		t.row("KEY", strings.ToUpper(r.Aggregates[0].Function), "NODES")
		for _, a := range r.Aggregates {
			t.row(a.Key, aggregateText(a), a.Nodes)
		}
	case len(r.Results) > 0:
		head := []any{"NODE"}
		for _, key := range r.Keys {
			head = append(head, strings.ToUpper(key))
		}
		t.row(head...)
		for _, n := range r.Results {
			cells := []any{n.Node}
			for _, key := range r.Keys {
				cells = append(cells, valueText(n.Get(key)))
			}
			t.row(cells...)
		}
	default:
		return nil
	}
	t.row()
	return t.flush()
}

// writeSummary accounts for every node, so that an empty table is never taken for an all-clear.
func writeSummary(w io.Writer, r client.QueryResult) {
	answered := len(r.Results) + len(r.Unmatched) + len(r.Lacking)
	fmt.Fprintf(w, "%s: %d of %d nodes answered in %.0f ms (%d matched, %d did not, %d without the key)\n", safe(r.Consistency),
		answered, answered+len(r.Errors)+len(r.Omitted)+len(r.Missing), r.TookMS, len(r.Results), len(r.Unmatched), len(r.Lacking))
	list := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(w, "%s: %s\n", title, safe(strings.Join(items, ", ")))
		}
	}
	list("no node that answered has", r.UnknownKeys)
	if len(r.Lacking) < answered {
		list("without the key", r.Lacking)
	}
	list("missing", r.Missing)
	list("left meanwhile", r.Left)
	list("joined meanwhile", r.Joined)
	list("changed meanwhile", r.Changed)
	list("left out", r.Omitted)
	var gone []string
	for _, n := range r.OutOfReach {
		seen := "not seen since this daemon started"
		if n.SeenMS > 0 {
			seen = fmt.Sprintf("last seen %v ago", (time.Duration(n.SeenMS) * time.Millisecond).Round(time.Second))
		}
		gone = append(gone, fmt.Sprintf("%s (%s)", n.Node, seen))
	}
	list("out of reach", gone)
	for _, e := range r.Errors {
		list("failed on "+safe(e.Node), []string{e.Error})
	}
}

// csvRecords has a row for every node that the mesh knows, or for every aggregate.
func csvRecords(r client.QueryResult, now string) [][]string {
	if len(r.Aggregates) > 0 {
		records := [][]string{{"time", "consistency", "fraction", "key", r.Aggregates[0].Function, "nodes"}}
		for _, a := range r.Aggregates {
			records = append(records, []string{now, r.Consistency, numberText(r.Fraction), a.Key, aggregateText(a), strconv.Itoa(a.Nodes)})
		}
		return records
	}
	records := [][]string{slices.Concat([]string{"time", "consistency", "node", "status"}, r.Keys)}
	add := func(status string, n client.NodeValues) {
		record := []string{now, r.Consistency, n.Node, status}
		for _, key := range r.Keys {
			record = append(record, csvCell(n.Get(key)))
		}
		records = append(records, record)
	}
	addNames := func(status string, names ...string) {
		for _, name := range names {
			add(status, client.NodeValues{Node: name})
		}
	}
	for _, n := range r.Results {
		add("matched", n)
	}
	addNames("unmatched", r.Unmatched...)
	addNames("lacking", r.Lacking...)
	addNames("omitted", r.Omitted...)
	addNames("missing", r.Missing...)
	for _, e := range r.Errors {
		addNames("error", e.Node)
	}
	for _, n := range r.OutOfReach {
		addNames("out_of_reach", n.Node)
	}
	return records
}

// csvCell marks text that a spreadsheet would run as a formula. That holds after
// a semicolon too, where some locales split a line.
func csvCell(value json.RawMessage) string {
	if _, err := strconv.ParseFloat(string(value), 64); err == nil {
		return string(value)
	}
	parts := strings.Split(safe(valueText(value)), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// valueText shows text without its quotes, and anything else as JSON.
func valueText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	return string(value)
}

func aggregateText(a client.Aggregate) string {
	if a.Value == nil {
		return ""
	}
	return numberText(*a.Value)
}

// numberText drops the last digits, which are noise after a sum of fractions.
func numberText(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e21 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 14, 64)
}

// safeJSON escapes what JSON allows in a string but a terminal would act on.
func safeJSON(line string) string {
	var b strings.Builder
	for _, r := range line {
		if r > 0xffff || strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}
