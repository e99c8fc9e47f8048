package lease

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	surveys        = 4
	surveyGap      = 400 * time.Millisecond
	recoverTimeout = 15 * time.Second
	// epochLeap puts a recovered cluster's epochs above any that the lost voters
	// gave out after this replica last heard from them.
	epochLeap = 1 << 26
	// The date adds epochsPerSecond from dateOrigin on, and up to half of all epochs.
	epochsPerSecond = 2
	dateOrigin      = 1767225600 // 2026-01-01, in Unix seconds
)

// Recover founds a new cluster on the newest replica in reach, with this node as
// its only voter. It is safe only if a majority of the old voters will never run
// again, which nothing but the operator can know. done is called later: on
// success, once the old leases have been waited out.
func (s *Service) Recover(done func(error)) {
	if s.recovering {
		s.env.Finish(done, refusal("a recovery is already under way on this node"))
		return
	}
	s.recovering = true
	began, asked := s.env.Now(), 0
	var cluster ClusterID
	finish := func(err error) bool {
		s.recovering = false
		done(err)
		return true
	}
	s.poll(recoverTimeout, func(late bool) bool {
		switch {
		case cluster != 0 && cluster == s.Cluster() && !s.table.recovering:
			return finish(nil)
		case late && s.raft.Failure() != nil:
			return finish(fmt.Errorf("the recovery will go on once the disk takes writes again: %w", s.raft.Failure()))
		case late:
			return finish(errors.New("the recovery did not finish in time: see `manetd doctor`"))
		case cluster != 0:
		case s.unfit() != "":
			return finish(refusal("this node cannot vote, so recover on another: " + s.unfit()))
		case s.lead != nil || s.leader.heard > began || s.raft.Founding():
			return finish(refusal("the voters have a leader, so their majority is not gone: use `manetd voters add` and `remove`"))
		case s.env.Since(began) < time.Duration(asked)*surveyGap:
		case asked < surveys:
			asked++
			w := s.header()
			w.Uint(s.Index())
			s.links.Flood.Send(kindSurvey, w, flood.Options{})
		case s.Index() < s.log.target:
		case s.table == nil:
			return finish(refusal("no node in reach remembers a cluster, so there is nothing to recover: start the voters with empty state directories to found a new one"))
		case s.recoveredEpoch()+epochLeap >= 1<<EpochBits || len(s.table.retired) >= maxRetired:
			return finish(refusal("another recovery would run the fences past 2^53: found a new cluster, and reset the fences that resources remember"))
		default:
			cluster = s.refound()
		}
		return false
	})
}

// onSurvey answers a node that is about to recover, if this one knows more.
func (s *Service) onSurvey(m flood.Message) (relay bool, err error) {
	r := proto.NewReader(m.Body)
	cluster, index := ClusterID(r.Uint32()), r.Uint()
	if r.Err() != nil || s.table == nil {
		return r.Err() == nil, r.Err()
	}
	same := cluster == s.table.cluster
	if cluster == 0 || same && (index < s.table.index || s.lead != nil) || slices.Contains(s.table.retired, cluster) {
		s.tell(m.Origin)
		return false, nil // it asks again, once it has caught up
	}
	return true, nil
}

// recoveredEpoch returns where a recovered cluster's epochs start. The same replica
// may have been recovered before, by nodes that are gone too. Only the date can
// put this recovery above that one, and a wrong date never makes the leap shorter.
func (s *Service) recoveredEpoch() uint64 {
	epoch := s.table.epoch + epochLeap
	if dated := (s.links.Date()/int64(time.Second) - dateOrigin) * epochsPerSecond; dated > 0 && dated < 1<<(EpochBits-1) {
		return max(epoch, uint64(len(s.table.retired)+1)*epochLeap+uint64(dated))
	}
	return epoch
}

// refound carries the table over, sessions and all. Nobody takes those up; the
// new leader ends them in one view when their leases are surely over.
func (s *Service) refound() ClusterID {
	t := *s.table
	self := s.raft.NewID()
	t.cluster, t.retired = s.newCluster(), append(slices.Clone(t.retired), t.cluster)
	t.index++
	t.term = max(t.term, s.leader.term, s.raft.Term()) + 1
	t.epoch = s.recoveredEpoch()
	t.recovering, t.voters = true, []seat{{self, s.env.Name}}
	s.env.Log.Warn("forcing a recovery", "retired", s.table.cluster, "cluster", t.cluster)
	s.establish(&t, self, s.machine.Snapshot())
	return t.cluster
}
