package proto

// Nodes appends a count and the nodes.
func (w *Writer) Nodes(ids []NodeID) {
	w.Count(len(ids))
	for _, id := range ids {
		w.Node(id)
	}
}

// Nodes reads a count of up to limit, and that many nodes.
func (r *Reader) Nodes(limit int) []NodeID {
	ids := make([]NodeID, r.Count(min(limit, len(r.rest)/4)))
	for i := range ids {
		ids[i] = r.Node()
	}
	return ids
}
