package store_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"manetd/internal/proto"
	"manetd/internal/store"
	"manetd/internal/testbed/budget"
)

// Left to bbolt, each of these exhausts the memory or the stack, or goes wrong at the next write.
func TestWildCountsAndPointersAreRefused(t *testing.T) {
	file, records := branchedFile(t), releasedRecords(t)
	for name, damage := range map[string]func(page []byte){
		"overflow": func(page []byte) { page[15] ^= 0x40 },
		"overlap":  func(page []byte) { page[12]++ },
		"freelist": func(page []byte) { page[10], page[11], page[20] = 0xff, 0xff, 1 },
		"count":    func(page []byte) { page[10]++ },
		"no key":   func(page []byte) { page[20] = 0 },
		"key":      func(page []byte) { page[20]-- },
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

// Long keys make a deep tree, which then splits and merges at every level.
func TestFileThatGrowsAndShrinksIsNeverRefused(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for round := range 120 {
		s, err := store.Open(dir, "a")
		check(t, err)
		var batch []proto.Record
		for first, i := random.IntN(300), random.IntN(100); i >= 0; i-- {
			r := proto.Record{Bucket: "b", Key: fmt.Sprintf("%03d%s", first+i, strings.Repeat("k", 400))}
			if (round%3 == 0) != (random.IntN(20) == 0) {
				r.Value = make([]byte, random.IntN(1000))
			}
			batch = append(batch, r)
		}
		s.Write(batch, func(err error) { check(t, err) })
		write(t, s)
		s.Close()
	}
}
