// Package sos tells every node which nodes are calling for help. It is the code of
// docs/new-service.md, and is in no daemon until that guide adds it.
//
// A call is listed for as long as its repeats arrive, and for at most Hold after
// the last. It assumes nothing about clock offsets. Cost: one flood a second for
// each caller, and nothing while nobody calls.
package sos

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

const (
	period = time.Second
	// Hold outlasts three lost floods.
	Hold       = 4 * period
	maxCallers = 1024
)

var kindCall = proto.NewKind(230, "sos", "call")

// Service is one node's part.
type Service struct {
	env    *proto.Env
	flood  *flood.Service
	repeat *proto.Timer
	heard  map[string]*proto.Timer // by name; each timer forgets its caller
}

// New returns the service, which is silent until Call.
func New(env *proto.Env, floods *flood.Service) *Service {
	s := &Service{env: env, flood: floods, heard: map[string]*proto.Timer{}}
	s.repeat = env.NewTimer(s.Call)
	floods.Handle(kindCall, s.receive)
	return s
}

// Call asks for help until Cancel.
func (s *Service) Call() {
	var w proto.Writer
	w.Text(s.env.Name)
	s.flood.Send(kindCall, w, flood.Options{})
	s.repeat.After(s.env.Between(period*3/4, period)) // jitter: callers must not fall into step
}

// Cancel ends this node's call.
func (s *Service) Cancel() { s.repeat.Stop() }

// Callers returns the other nodes that are calling, in order of name.
func (s *Service) Callers() []string { return slices.Sorted(maps.Keys(s.heard)) }

func (s *Service) receive(m flood.Message) (relay bool, err error) {
	r := proto.NewReader(m.Body)
	name := r.Name() // what follows is a later release's, and is skipped
	if r.Err() != nil {
		return false, r.Err()
	}
	if forget := s.heard[name]; forget != nil {
		forget.After(Hold)
	} else if len(s.heard) < maxCallers {
		s.heard[name] = s.env.After(Hold, func() { delete(s.heard, name) })
	}
	return true, nil
}
