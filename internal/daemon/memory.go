package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupPages unmaps the code and tables that have been read so far. Most
// served only to initialise packages that the daemon never uses again, and the rest
// come back from the page cache when they are next needed.
func releaseStartupPages(_ context.Context, d *Daemon) error {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		d.Log.Debug("cannot list this process's memory", "error", err)
	}
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // if refused, they stay
	}
	return nil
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
