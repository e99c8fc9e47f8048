package daemon

import (
	"slices"
	"testing"
)

func TestOnlyUnwrittenFileMappingsAreReleased(t *testing.T) {
	const clean = "Rss: 8 kB\nAnonymous: 0 kB\nSwap: 0 kB\nVmFlags: rd mr mw me ac\n"
	got := cleanMappings("1000-2000 r-xp 00000000 fe:01 77 /usr/bin/manetd\n" + clean +
		"2000-3000 r--p 00001000 fe:01 77 /usr/bin/manetd\n" + clean +
		"3000-4000 r--p 00002000 fe:01 77 /relocated\nAnonymous: 4 kB\nSwap: 0 kB\n" +
		"4000-5000 r--p 00003000 fe:01 77 /relocated and swapped out\nAnonymous: 0 kB\nSwap: 4 kB\n" +
		"5000-6000 rw-p 00004000 fe:01 77 /usr/bin/manetd\n" + clean +
		"6000-7000 r--s 00000000 fe:01 78 /var/lib/manetd/state\n" + clean +
		"7000-8000 r-xp 00000000 00:00 0 [vdso]\n" + clean)
	if want := []mapping{{0x1000, 0x2000}, {0x2000, 0x3000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
