package lease

import "manetd/internal/wave"

// Rider returns what the service has attached to the wave.
func (s *Service) Rider() wave.Rider { return rider{s} }

// SetLevel makes the node a release with another feature level.
func (s *Service) SetLevel(level int) { s.level = level }

// ProposeOperation has the leader log raw bytes, as a later release might.
func (s *Service) ProposeOperation(op []byte) { s.lead.enqueue(op, 0) }
