// Package roster remembers every node that has been a member, across restarts,
// so that one that has gone is missed until an operator forgets it. It sends
// nothing, and writes to disk only for a new or forgotten name.
package roster

import (
	"errors"
	"maps"
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	bucket = "roster"
	// maxNames bounds the list. Names past it are listed only while they are members.
	maxNames  = 2 * wave.MaxMembers
	saveRetry = 10 * time.Second
)

// Why a node cannot be forgotten.
var (
	ErrPresent = errors.New("it is in reach now: stop its daemon first")
	ErrUnknown = errors.New("no node of that name has been seen: 'manetd members' lists those that have")
)

// Roster belongs to the node's loop.
type Roster struct {
	env     *proto.Env
	wave    *wave.Service
	disk    proto.Disk
	names   map[string]bool
	unsaved map[string]bool
	retry   *proto.Timer
}

// New starts from the names on disk.
func New(env *proto.Env, members *wave.Service, disk proto.Disk) *Roster {
	r := &Roster{env: env, wave: members, disk: disk, names: map[string]bool{}, unsaved: map[string]bool{}}
	r.retry = env.NewTimer(r.save)
	for _, record := range disk.Load(bucket) {
		r.names[record.Key] = true
	}
	members.OnMembers(func(joined, _ []wave.Member) {
		for _, m := range joined {
			if !r.names[m.Name] && m.Name != env.Name && len(r.names) < maxNames {
				r.names[m.Name], r.unsaved[m.Name] = true, true
				r.retry.Within(0)
			}
		}
	})
	return r
}

func (r *Roster) save() {
	var batch []proto.Record
	for _, name := range slices.Sorted(maps.Keys(r.unsaved)) {
		record := proto.Record{Bucket: bucket, Key: name}
		if r.names[name] {
			record.Value = []byte{}
		}
		batch = append(batch, record)
	}
	clear(r.unsaved)
	r.disk.Write(batch, func(err error) {
		if err == nil {
			return
		}
		for _, record := range batch {
			r.unsaved[record.Key] = true
		}
		r.retry.Within(saveRetry)
	})
}

// Gone returns the nodes that are out of reach, by name. Seen is zero for one
// that has not been seen since this node started.
func (r *Roster) Gone() []wave.Departure {
	seen := map[string]proto.Time{}
	for _, d := range r.wave.Gone() {
		seen[d.Name] = d.Seen
	}
	absent := maps.Clone(r.names)
	for _, m := range r.wave.Members() {
		delete(absent, m.Name)
	}
	var gone []wave.Departure
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		gone = append(gone, wave.Departure{Name: name, Seen: seen[name]})
	}
	return gone
}

// Forget takes a node that has gone off the list.
func (r *Roster) Forget(name string) error {
	if len(r.wave.Named(name)) > 0 {
		return ErrPresent
	}
	if !r.names[name] {
		return ErrUnknown
	}
	r.wave.Forget(name)
	delete(r.names, name)
	r.unsaved[name] = true
	r.retry.Within(0)
	return nil
}
