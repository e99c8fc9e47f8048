package metrics

import "manetd/internal/node"

func orderMetrics(p *Page, n *node.Node) {
	s := n.Order.Stats()
	p.Counter("order_published_total", "Ordered messages that this node numbered and sent.", float64(s.Published))
	p.Counter("order_delivered_total", "Ordered messages delivered here, from any node.", float64(s.Delivered))
	p.Counter("order_gaps_total", "Times that this node gave up on ordered messages.", float64(s.Gaps))
	p.Counter("order_epochs_total", "Epochs that this node began.", float64(s.Epochs))
	const help = "Times that this node handed a topic's token on."
	p.Counter("order_token_moves_total", help, float64(s.Fetches), "by", "route")
	p.Counter("order_token_moves_total", help, float64(s.Circulations), "by", "lr")
	p.Gauge("order_tokens", "Topics whose token is here.", float64(s.Tokens))
}
