package replay

import (
	"cmp"
	"embed"
	"fmt"
	"io"

	"manetd/internal/page"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/ui"
)

//go:embed assets
var files embed.FS

// Past these, the page says how many it leaves out.
const (
	mostRequests   = 200_000
	mostViolations = 1000
)

// run is the page's data. Times are in seconds, and none is after End.
type run struct {
	About  string   `json:"about"`
	Nodes  []string `json:"nodes"`
	Voters []string `json:"voters"`
	Mains  []bool   `json:"mains"`
	Start  float64  `json:"start"` // of the load
	Stop   float64  `json:"stop"`
	End    float64  `json:"end"`

	Frames []frame        `json:"frames"`
	Clocks []clockReading `json:"clocks"`
	Faults []fault        `json:"faults"`

	Locks      []history.Lock `json:"locks"`
	Requests   []request      `json:"requests"`
	AllAsked   int            `json:"all_requests"`
	Violations []violation    `json:"violations"`
	AllBroken  int            `json:"all_violations"`

	Plots    []page.Plot      `json:"plots"`
	Sections []report.Section `json:"sections"`
}

type fault struct {
	At   float64 `json:"at"`
	What string  `json:"what"`
}

type violation struct {
	fault
	Check string `json:"check"`
}

// request waits from Made to Served, and then holds until Until, if it has a fence.
type request struct {
	Lock   int     `json:"lock"`
	Node   int     `json:"node"`
	Made   float64 `json:"made"`
	Served float64 `json:"served"`
	Until  float64 `json:"until,omitempty"`
	Slot   int     `json:"slot"`
	Fence  uint64  `json:"fence,omitempty"`
	Lost   bool    `json:"lost,omitempty"`
}

// Write writes the page of a run that is over, with its report's verdict and figures.
func (r *Recorder) Write(w io.Writer, verdict *report.Report) error {
	h := r.history
	data := run{
		About: fmt.Sprintf("%d nodes in the %s, seed %d", len(h.Nodes), verdict.Testbed, verdict.Seed),
		Nodes: h.Nodes, Voters: h.Voters, Start: seconds(h.Start), Stop: seconds(h.Stop), End: seconds(h.End),
		Frames: r.frames, Clocks: r.clocks, Plots: r.plots(), Sections: verdict.Sections,
		Violations: violationsOf(verdict.Violations), AllBroken: len(verdict.Violations),
	}
	for _, f := range h.Faults {
		data.Faults = append(data.Faults, fault{seconds(f.At), f.What})
	}
	if h.Power != nil {
		data.Mains = h.Power.Mains
	}
	if h.Locks != nil {
		data.Locks, data.Requests, data.AllAsked = h.Locks.Locks, requestsOf(h), len(h.Locks.Requests)
	}
	own := page.Assets{From: files, Names: []string{"assets/replay.css", "assets/tape.js", "assets/timeline.js", "assets/replay.js"}}
	return page.Write(w, "manetd: "+cmp.Or(r.world.Name, "run"), data, page.Plotting(), ui.Map(), own)
}

func violationsOf(all []check.Violation) (listed []violation) {
	for _, v := range all[:min(len(all), mostViolations)] {
		listed = append(listed, violation{fault{seconds(v.At), v.Detail}, v.Check})
	}
	return listed
}

func requestsOf(h *history.History) (listed []request) {
	for _, q := range h.Locks.Requests[:min(len(h.Locks.Requests), mostRequests)] {
		out := request{Lock: q.Lock, Node: q.Node, Made: seconds(q.Made), Served: seconds(min(q.Granted, h.End))}
		if q.Granted != history.Never {
			out.Until, out.Slot, out.Fence, out.Lost = seconds(min(q.Until(), h.End)), q.Slot, q.Fence, q.Lost
		} else if q.Dropped {
			out.Served = seconds(q.DroppedAt)
		}
		listed = append(listed, out)
	}
	return listed
}
