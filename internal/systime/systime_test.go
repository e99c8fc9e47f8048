package systime

import (
	"encoding/binary"
	"net"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestSourceExpiresWithTheKernelsErrorEstimate(t *testing.T) {
	if !disciplined(unix.TIME_OK, time.Millisecond) || !disciplined(unix.TIME_INS, time.Millisecond) {
		t.Error("a disciplined clock does not count")
	}
	const growth = 500 * time.Microsecond // each second
	if !disciplined(unix.TIME_OK, 2048*growth) {
		t.Error("a clock does not count just before systemd-timesyncd's next poll")
	}
	if disciplined(unix.TIME_ERROR, 0) || disciplined(unix.TIME_OK, 40*60*growth) {
		t.Error("a free or forsaken clock counts")
	}
}

func TestFeedSendsTheSystemClocksLag(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	if Feed(socket, 1, 1) == nil {
		t.Error("no error without chronyd")
	}
	chronyd, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer chronyd.Close()
	if err := Feed(socket, 1893456000_250_000_000, 1893456001_750_000_000); err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 100)
	n, _, err := chronyd.ReadFrom(data)
	if err != nil {
		t.Fatal(err)
	}
	var got sample
	want := sample{System: unix.Timeval{Sec: 1893456000, Usec: 250_000}, Offset: 1.5, Mark: 0x534f434b}
	if size, err := binary.Decode(data[:n], binary.NativeEndian, &got); err != nil || size != n || got != want {
		t.Errorf("got %+v in %d bytes (%v), want %+v", got, n, err, want)
	}
}
