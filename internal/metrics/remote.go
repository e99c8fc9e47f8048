package metrics

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
)

// A scrape over the mesh is an empty call. Its reply is a format byte and then
// the text page, deflated and without the help lines that the asker also has.
var kindScrape = proto.NewKind(200, "metrics", "scrape")

const (
	formatError   = 0 // followed by the reason
	formatDeflate = 1

	maxPacked   = 16 << 10
	maxUnpacked = 512 << 10
	maxAskers   = 16
)

// Serve answers other nodes' scrapes. Call it on the loop that do enters.
func (r *Registry) Serve(n *node.Node, do func(func(*node.Node))) {
	var askers []func([]byte)
	n.Route.Serve(kindScrape, func(_ proto.NodeID, _ []byte, reply func([]byte)) error {
		if len(askers) >= maxAskers {
			reply(refusal(errors.New("too many nodes are scraping it at once")))
			return nil
		}
		if askers = append(askers, reply); len(askers) > 1 {
			return nil
		}
		go func() { // gathering enters the loop, and compressing would hold it up
			page := r.pack()
			do(func(*node.Node) {
				for _, reply := range askers {
					reply(page)
				}
				askers = nil
			})
		}()
		return nil
	})
}

func refusal(why error) []byte { return append([]byte{formatError}, why.Error()...) }

func (r *Registry) pack() []byte {
	text, err := r.Text()
	if err != nil {
		return refusal(err)
	}
	packed := bytes.NewBuffer([]byte{formatDeflate})
	w, _ := flate.NewWriter(packed, flate.BestCompression) // the level is valid, and a buffer takes every write
	for line := range bytes.Lines(text) {
		if !bytes.HasPrefix(line, []byte("# HELP ")) {
			_, _ = w.Write(line)
		}
	}
	_ = w.Close()
	if packed.Len() > maxPacked {
		return refusal(fmt.Errorf("its metrics are over the limit of %d bytes compressed: scrape it directly", maxPacked))
	}
	return packed.Bytes()
}

// Ask fetches another node's metrics, for Unpack. Call it on the loop.
func Ask(n *node.Node, to proto.NodeID, timeout time.Duration, done func(reply []byte, err error)) {
	n.Route.Call(to, kindScrape, nil, proto.Bulk, timeout, done)
}

// Unpack turns a reply into a page of text, with this node's own help lines.
func (r *Registry) Unpack(reply []byte) ([]byte, error) {
	switch {
	case len(reply) == 0 || len(reply) > maxPacked || reply[0] > formatDeflate:
		return nil, errors.New("its answer is in a form that this release cannot read")
	case reply[0] == formatError:
		return nil, errors.New(string(reply[1:]))
	}
	text, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(reply[1:])), maxUnpacked+1))
	if err != nil {
		return nil, fmt.Errorf("its answer is damaged: %w", err)
	}
	if len(text) > maxUnpacked {
		return nil, fmt.Errorf("its metrics are over the limit of %d bytes: scrape it directly", maxUnpacked)
	}
	own, err := r.Text()
	if err != nil {
		return nil, err
	}
	help := map[string]string{}
	for line := range strings.Lines(string(own)) {
		if name, ok := commentOn(line, "# HELP "); ok {
			help[name] = line
		}
	}
	var page []byte
	for line := range strings.Lines(string(text)) {
		if name, ok := commentOn(line, "# TYPE "); ok {
			if help[name] == "" {
				help[name] = "# HELP " + name + " Described on its own node.\n"
			}
			page = append(page, help[name]...)
		}
		page = append(page, line...)
	}
	return page, nil
}

// commentOn returns the metric that a comment line of some kind is about.
func commentOn(line, kind string) (string, bool) {
	rest, ok := strings.CutPrefix(line, kind)
	name, _, _ := strings.Cut(rest, " ")
	return name, ok
}
