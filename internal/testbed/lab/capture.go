package lab

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"manetd/internal/pcap"
)

// KeySuffix is added to a capture's name for the file that holds the lab's key. It
// is not ".key", or a capture named "mesh" would overwrite a real one.
const KeySuffix = ".labkey"

// maxUnwritten is how many frames may wait for the disk, which must not hold up the radio.
const maxUnwritten = 1 << 14

// capture writes every try of every frame to a pcap file.
type capture struct {
	frames  chan Frame
	written chan struct{}
	failure atomic.Pointer[error]
}

// startCapture's frames count from now, so the radio must start at once.
func startCapture(path, key string) (*capture, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return nil, fmt.Errorf("make the capture: %w", err)
	}
	_, err = file.Write(pcap.Header())
	if err := errors.Join(err, os.WriteFile(path+KeySuffix, []byte(key+"\n"), 0o600)); err != nil {
		file.Close()
		return nil, fmt.Errorf("begin the capture: %w", err)
	}
	c := &capture{frames: make(chan Frame, maxUnwritten), written: make(chan struct{})}
	began := time.Now()
	go func() {
		defer close(c.written)
		defer file.Close()
		for f := range c.frames {
			if _, err := file.Write(pcap.Record(began.Add(f.At), f.Data)); err != nil {
				c.fail(err)
			}
		}
	}()
	return c, nil
}

func (c *capture) add(f Frame) {
	select {
	case c.frames <- f:
	default:
		c.fail(errors.New("its disk is too slow"))
	}
}

func (c *capture) fail(cause error) {
	err := fmt.Errorf("the capture lacks frames (%w): write it to another disk", cause)
	c.failure.CompareAndSwap(nil, &err)
}

// err and close may be called on nil.
func (c *capture) err() error {
	if c == nil || c.failure.Load() == nil {
		return nil
	}
	return *c.failure.Load()
}

func (c *capture) close() {
	if c != nil {
		close(c.frames)
		<-c.written
	}
}

// tap shows a frame to whoever watches the air.
func (l *Lab) tap(f Frame) {
	if l.capture != nil {
		l.capture.add(f)
	}
	if l.cfg.Tap != nil {
		l.cfg.Tap(f)
	}
}
