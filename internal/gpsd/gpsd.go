// Package gpsd follows the position that a gpsd reports.
package gpsd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"manetd/internal/device"
)

const (
	// FixLife is how long a fix counts. Receivers report about once a second.
	FixLife = 5 * time.Second

	watch      = `?WATCH={"enable":true,"json":true};` + "\n"
	maxLine    = 16 << 10 // gpsd's own limit is 10 KiB
	dialTime   = 5 * time.Second
	silence    = 15 * time.Second // after which a connection may be dead
	redialTime = time.Second
)

// Follow calls fix for each position, and trouble for each failed connection,
// until the context ends. It connects again after any failure.
func Follow(ctx context.Context, address string, fix func(device.Point), trouble func(error)) {
	for {
		err := session(ctx, address, fix)
		if ctx.Err() != nil {
			return
		}
		trouble(err)
		select {
		case <-time.After(redialTime):
		case <-ctx.Done():
			return
		}
	}
}

func session(ctx context.Context, address string, fix func(device.Point)) error {
	conn, err := (&net.Dialer{Timeout: dialTime}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, watch); err != nil {
		return err
	}
	return Read(impatient{conn}, fix)
}

// impatient is a connection whose reads fail after a long silence.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// Read calls fix for each line of gpsd's output that holds a position, skips
// every other line, and returns why the input ended.
func Read(input io.Reader, fix func(device.Point)) error {
	lines := bufio.NewReaderSize(input, maxLine)
	for overlong := false; ; {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			overlong = true
		case err != nil:
			return err
		case overlong:
			overlong = false
		default:
			if p, ok := parse(line); ok {
				fix(p)
			}
		}
	}
}

// parse takes a TPV report with a 2D or 3D fix. Its time is ignored: a receiver
// that has the date wrong still knows where it is.
func parse(line []byte) (device.Point, bool) {
	var report struct {
		Class    string
		Mode     int
		Lat, Lon *float64
	}
	if json.Unmarshal(line, &report) != nil || report.Class != "TPV" || report.Mode != 2 && report.Mode != 3 || report.Lat == nil || report.Lon == nil {
		return device.Point{}, false
	}
	p := device.Point{Lat: *report.Lat, Lon: *report.Lon}
	// Receivers that have no fix are known to claim exactly 0, 0.
	return p, p.Check() == nil && p != device.Point{}
}
