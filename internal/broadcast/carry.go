package broadcast

import (
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	// ChunkOverhead is the most that a chunk adds to one message's topic and data.
	ChunkOverhead = 16 + proto.MaxName
	// carriedGap paces the chunks that a Carrier takes, each of which may cost hundreds of frames.
	carriedGap = 250 * time.Millisecond
	maxQuiet   = keepFor / 3
)

// Carrier spreads a chunk in place of the flood, and has each node that it
// reaches call Carried. It returns how long that may take, or zero to decline.
type Carrier func(chunk []byte) time.Duration

// PublishBy is Publish with a carrier, for a message that fits in one chunk.
// The message keeps its place in this node's stream, and whoever the carrier
// misses is mended like any loss once the carrier's time is up.
func (s *Service) PublishBy(carrier Carrier, topic string, data []byte, done func(error)) {
	w, err := encodeTopic(topic, data)
	if err != nil {
		s.env.Finish(done, err)
		return
	}
	s.enqueue(kindTopic, w, carrier, done)
}

// Carried takes a chunk that a carrier has brought. Neighbours are not told of
// it for the quiet time, lest repairs race the carrier.
func (s *Service) Carried(origin proto.NodeID, chunk []byte, quiet time.Duration) error {
	return s.take(origin, origin, chunk, 0, min(max(quiet, time.Millisecond), maxQuiet))
}

// FloodChunk sends a chunk of ours after all, when its carrier gives up.
func (s *Service) FloodChunk(chunk []byte) {
	s.links.Flood.Send(kindChunk, chunk, flood.Options{Offer: true})
}

// raiseLater does what take has put off. The stream is kept alive until then.
func (s *Service) raiseLater(c *chunk, quiet time.Duration) {
	c.stream.headAt = c.sentAt
	s.env.After(quiet, func() {
		if st := c.stream; s.streams[st.origin] == st {
			s.raise(st, c.seq, c.sentAt, st.origin)
			s.advance(st)
		}
	})
}
