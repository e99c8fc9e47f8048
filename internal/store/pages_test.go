package store_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"manetd/internal/testbed/budget"
)

// Left to bbolt, each of these exhausts the memory or the stack, or panics at the next write.
func TestWildCountsAndPointersAreRefused(t *testing.T) {
	file, records := branchedFile(t), releasedRecords(t)
	for name, damage := range map[string]func(page []byte){
		"overflow": func(page []byte) { page[15] ^= 0x40 },
		"overlap":  func(page []byte) { page[12]++ },
		"freelist": func(page []byte) { page[10], page[11], page[20] = 0xff, 0xff, 1 },
		"count":    func(page []byte) { page[10]++ },
		"loop":     func(page []byte) { binary.LittleEndian.PutUint64(page[24:], uint64(page[0])) },
	} {
		t.Run(name, func(t *testing.T) {
			budget.Limit(t, 32)
			for at := 2 * pageSize; at < len(file); at += pageSize {
				damaged := bytes.Clone(file)
				damage(damaged[at:])
				refusedOrSound(t, t.TempDir(), damaged, records)
			}
		})
	}
}
