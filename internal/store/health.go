package store

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// lowSpace is the free space under which a disk counts as full.
const lowSpace = 256 << 10

// isFull looks at the text because bbolt does not wrap every error.
func isFull(err error) bool {
	return err != nil && (strings.Contains(err.Error(), unix.ENOSPC.Error()) || strings.Contains(err.Error(), unix.EDQUOT.Error()))
}

func unusable(dir string, err error) *proto.Problem {
	const effect = "so this node neither votes nor keeps roaming tokens"
	if errors.Is(err, errVolatile) {
		return &proto.Problem{
			Code:   "state_rolls_back",
			Cause:  fmt.Sprintf("state directory %s is on an overlay whose writable layer is RAM and would roll back at each boot, %s", dir, effect),
			Remedy: "put --state-dir on a partition that persists, or on plain tmpfs if the node need not vote",
		}
	}
	return &proto.Problem{
		Code:   "no_disk",
		Cause:  fmt.Sprintf("state directory %s cannot be used (%v), %s", dir, err, effect),
		Remedy: "give a --state-dir that this user can write, and restart; one on tmpfs will do if the node need not vote",
	}
}

// Problems says what is wrong with the disk now.
func (s *Store) Problems() []proto.Problem {
	if s.fault != nil {
		return []proto.Problem{*s.fault}
	}
	s.mu.Lock()
	failure := s.failure
	s.mu.Unlock()
	var disk unix.Statfs_t
	low := unix.Statfs(s.dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < lowSpace
	switch {
	case low || isFull(failure):
		return []proto.Problem{{
			Code:   "disk_full",
			Cause:  fmt.Sprintf("the disk of state directory %s is full, so votes and roaming tokens cannot be stored", s.dir),
			Remedy: "free some space there; the daemon resumes by itself",
		}}
	case failure != nil:
		return []proto.Problem{{
			Code:   "disk_error",
			Cause:  fmt.Sprintf("writing %s fails: %v", s.path(), failure),
			Remedy: "look in the kernel's log for a failing or read-only disk; the daemon resumes by itself once it works",
		}}
	}
	return nil
}
