package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"manetd/client"
)

const defaultSocket = client.DefaultSocket

// connect returns a client of the daemon that --socket or MANETD_SOCKET names.
func connect(cmd *cobra.Command) *client.Client {
	return client.New(cmd.Flag("socket").Value.String())
}

// wantsJSON reports whether --json was given.
func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// printJSON prints a value on one line.
func printJSON[T any](cmd *cobra.Command, value T) error {
	return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
}

// show prints a value: as JSON under --json, and else as the table that fill makes.
func show[T any](cmd *cobra.Command, value T, fill func(*table)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, value)
	}
	t := newTable(cmd.OutOrStdout())
	fill(t)
	return t.flush()
}

// table aligns columns. Cells may hold anybody's text.
type table struct{ w *tabwriter.Writer }

func newTable(w io.Writer) *table { return &table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// row adds a line of cells, each printed as by fmt.Sprint. An empty cell shows
// as a dash and a bool as yes or no. A row with no cells starts a new table.
func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		switch cell {
		case true:
			texts[i] = "yes"
		case false:
			texts[i] = "no"
		case "":
			texts[i] = "-"
		default:
			texts[i] = safe(fmt.Sprint(cell))
		}
	}
	fmt.Fprintln(t.w, strings.Join(texts, "\t"))
}

func (t *table) flush() error { return t.w.Flush() }

// safe escapes whatever a terminal would act on rather than show.
func safe(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			quoted := strconv.Quote(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
}

// safeLines is safe for a message of several lines, which may be indented.
func safeLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n")
}
