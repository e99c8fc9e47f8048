package lease

// SetLevel makes the node a release with another feature level.
func (s *Service) SetLevel(level int) { s.level = level }

// ProposeOperation has the leader log raw bytes, as a later release might.
func (s *Service) ProposeOperation(op []byte) { s.lead.enqueue(op, 0) }
