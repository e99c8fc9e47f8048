package proto

const windowWords = 8

// Window remembers which of a sender's latest 448 counters it has seen. The
// zero Window has seen none.
type Window struct {
	top  uint64 // the word that holds the highest counter
	bits [windowWords]uint64
}

// Accept reports whether the counter is new, and remembers it. One that is too
// old to tell counts as seen.
func (w *Window) Accept(counter uint64) bool {
	word, bit := counter/64, uint64(1)<<(counter%64)
	if word+windowWords <= w.top {
		return false
	}
	for i := w.top + 1; i <= min(word, w.top+windowWords); i++ {
		w.bits[i%windowWords] = 0
	}
	w.top = max(w.top, word)
	seen := w.bits[word%windowWords]&bit != 0
	w.bits[word%windowWords] |= bit
	return !seen
}

// Has reports whether Accept would refuse the counter.
func (w *Window) Has(counter uint64) bool {
	trial := *w
	return !trial.Accept(counter)
}
