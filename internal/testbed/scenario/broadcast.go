package scenario

import "manetd/internal/proto"

// Broadcast is the workload in which nodes publish to a topic that all subscribe to.
type Broadcast struct {
	Topic string  `toml:"topic"`
	Rate  float64 `toml:"rate" max:"100000"`         // Poisson messages per second, all nodes together
	Size  int     `toml:"size" min:"16" max:"65536"` // bytes; a checker needs some to tell messages apart
	Nodes Names   `toml:"nodes"`                     // who publishes
	Via   string  `toml:"via" oneof:"dfs sf"`        // empty for the backbone
}

func (b *Broadcast) defaults() { *b = Broadcast{Topic: "news", Rate: 1, Size: 200} }

func (b *Broadcast) check(*World) error { return inKey("topic", proto.CheckName("topic", b.Topic)) }
