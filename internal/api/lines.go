package api

import (
	"encoding/json"
	"reflect"
	"sync"

	"manetd/client"
)

// jsonLine returns a value as a line of a stream.
func jsonLine[T any](value T) ([]byte, error) {
	text, err := json.Marshal(value)
	return append(text, '\n'), err
}

// sharedLine is a line that the first reader to need it encodes for all.
type sharedLine func() ([]byte, error)

func share(m client.Message) sharedLine {
	return sync.OnceValues(func() ([]byte, error) { return jsonLine(m) })
}

// latestLine gives all subscribers of a message one line, so that neither time
// nor memory grows with their number times its size. It belongs to the node's loop.
type latestLine struct {
	message client.Message
	line    sharedLine
}

func (l *latestLine) of(m client.Message) sharedLine {
	if l.line == nil || !reflect.DeepEqual(m, l.message) { // which does not read data that both point to
		l.message, l.line = m, share(m)
	}
	return l.line
}
