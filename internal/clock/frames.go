package clock

import "manetd/internal/proto"

// frame is a multicast frame, with when it arrived here or left here.
type frame struct {
	at      proto.Time
	counter uint32
	size    int32
}

// frameLog holds a sender's latest frames, in the order sent.
type frameLog struct {
	ring  [32]frame
	added uint
}

// len may be asked of a nil log.
func (l *frameLog) len() int {
	if l == nil {
		return 0
	}
	return int(min(l.added, uint(len(l.ring))))
}

// back returns the frame i before the latest.
func (l *frameLog) back(i int) *frame { return &l.ring[(l.added-1-uint(i))%uint(len(l.ring))] }

// add ignores a frame that was overtaken: its timestamp is of no use.
func (l *frameLog) add(f frame) {
	if l.added == 0 || int32(f.counter-l.back(0).counter) > 0 {
		l.added++
		*l.back(0) = f
	}
}

func (l *frameLog) find(counter uint32) *frame {
	for i := range l.len() {
		if f := l.back(i); f.counter == counter {
			return f
		} else if int32(f.counter-counter) < 0 {
			break
		}
	}
	return nil
}
