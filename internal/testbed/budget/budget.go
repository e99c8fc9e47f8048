// Package budget fails a test that allocates far more than its input explains,
// as a parser does when it trusts a length.
package budget

import (
	"runtime/metrics"
	"testing"
)

// Limit fails the test if the process allocates over so many MiB before it ends.
func Limit(t testing.TB, mebibytes uint64) {
	before := allocated()
	t.Cleanup(func() {
		if used := (allocated() - before) >> 20; used > mebibytes {
			t.Errorf("%d MiB were allocated, and %d should be plenty", used, mebibytes)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
