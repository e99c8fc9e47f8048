package area

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	firstAsk   = 40 * time.Millisecond
	askAgain   = 300 * time.Millisecond // and longer each time
	slowestAsk = 5 * time.Second
	// interest is how long a node goes on looking on behalf of another.
	interest   = 3 * time.Second
	maxSources = 4
	maxTold    = 32
	maxAskers  = 32
)

// fetching is the search for a content. A node asks one neighbour, which asks
// in its turn if it lacks the content, so the request retraces the notice's way.
type fetching struct {
	needed  bool           // by this node
	sources []proto.NodeID // neighbours that told us of the message, the likeliest first
	askers  []proto.NodeID
	serving []proto.NodeID // askers to whom the content is on its way
	until   proto.Time     // the askers wait
	asks    int
	retry   *proto.Timer
}

// hear notes a neighbour that knows of the message, and perhaps holds it.
func (m *message) hear(from proto.NodeID, holder bool) {
	if len(m.told) < maxTold && !slices.Contains(m.told, from) {
		m.told = append(m.told, from)
	}
	known := slices.Contains(m.sources, from)
	if holder {
		m.sources = slices.Insert(slices.DeleteFunc(m.sources, func(id proto.NodeID) bool { return id == from }), 0, from)
	} else if !known {
		m.sources = append(m.sources, from)
	}
	m.sources = m.sources[:min(len(m.sources), maxSources)]
}

func (s *Service) fetch(m *message) {
	if m.retry.Due() == proto.Never {
		m.retry.After(0)
	}
}

func (s *Service) ask(m *message) {
	s.review(m)
	patience := m.until.Sub(s.env.Now())
	if m.needed {
		patience = interest
	}
	if m.content != nil || patience <= 0 {
		m.askers, m.asks = nil, 0
		m.retry.Stop()
		return
	}
	if helper := s.helper(m); helper != 0 {
		var w proto.Writer
		s.appendNotice(&w, m.notice)
		w.Millis(patience)
		s.links.Link.Send(helper, kindWant, w, proto.Normal, nil)
		m.asks++
	}
	m.retry.After(min(askAgain*time.Duration(max(m.asks, 1)), slowestAsk))
}

// helper is each source in turn, and then any neighbour: the search widens until it meets a holder.
func (s *Service) helper(m *message) proto.NodeID {
	sources := slices.DeleteFunc(slices.Clone(m.sources), func(id proto.NodeID) bool {
		return !s.links.Neighbors.Up(id) || slices.Contains(m.askers, id)
	})
	if m.asks < len(sources) {
		return sources[m.asks]
	}
	var up []proto.NodeID
	for _, n := range s.links.Neighbors.All() {
		if n.TwoWay {
			up = append(up, n.ID)
		}
	}
	if len(up) == 0 {
		return 0
	}
	return up[s.env.Rand.IntN(len(up))]
}

func (s *Service) receiveWant(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	n, patience := s.readNotice(r), r.Millis()
	if r.Err() != nil {
		return r.Err()
	}
	m := s.learn(n)
	if m == nil {
		return nil
	}
	if !slices.Contains(m.askers, from) && len(m.askers) < maxAskers {
		m.askers = append(m.askers, from)
	}
	if m.content != nil {
		s.serve(m)
		return nil
	}
	// Each hop waits a little less, or two nodes could keep each other looking.
	m.until = max(m.until, s.env.Now().Add(min(patience, interest)-firstAsk))
	s.fetch(m)
	return nil
}

// serve sends a content to those who asked for it.
func (s *Service) serve(m *message) {
	if len(m.askers) == 0 {
		return
	}
	var w proto.Writer
	s.appendNotice(&w, m.notice)
	w.Bytes(m.content)
	for _, asker := range m.askers {
		if slices.Contains(m.serving, asker) {
			continue
		}
		m.serving = append(m.serving, asker)
		s.links.Link.Send(asker, kindContent, w, proto.Bulk, func(bool) {
			m.serving = slices.DeleteFunc(m.serving, func(id proto.NodeID) bool { return id == asker })
		})
	}
	m.askers = nil
}

func (s *Service) receiveContent(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	n, content := s.readNotice(r), readContent(r)
	if r.Err() != nil || content == nil {
		return proto.ErrMalformed
	}
	if m := s.learn(n); m != nil && m.content == nil {
		s.stats.Fetched++
		s.hold(m, content)
	}
	return nil
}
