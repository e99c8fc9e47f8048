package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// joinedAfter is when a daemon has usually met its neighbours and got its lease.
const joinedAfter = 5 * time.Second

// releaseStartupPages unmaps the code and tables that served to initialise packages,
// and later those that served to join the mesh. Most are never used again, and the
// rest come back from the page cache when they are next needed.
func releaseStartupPages(ctx context.Context, d *Daemon) error {
	d.releaseCleanPages()
	select {
	case <-time.After(joinedAfter):
		d.releaseCleanPages()
	case <-ctx.Done():
	}
	return nil
}

func (d *Daemon) releaseCleanPages() {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		d.Log.Debug("cannot list this process's memory", "error", err)
	}
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // if refused, they stay
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns the read-only mappings of files in which no page was ever
// written. Dropping one that was, as by a dynamic loader, would undo the write.
func cleanMappings(smaps string) (clean []mapping) {
	var m mapping
	readOnly := false
	for line := range strings.Lines(smaps) {
		switch f := strings.Fields(line); {
		case len(f) >= 5 && !strings.HasSuffix(f[0], ":"):
			_, err := fmt.Sscanf(f[0], "%x-%x", &m.start, &m.end)
			readOnly = err == nil && (f[1] == "r--p" || f[1] == "r-xp") && f[4] != "0"
		case readOnly && len(f) == 3 && f[0] == "Anonymous:":
			readOnly = f[1] == "0"
		case readOnly && len(f) == 3 && f[0] == "Swap:" && f[1] == "0":
			clean = append(clean, m)
		}
	}
	return clean
}
