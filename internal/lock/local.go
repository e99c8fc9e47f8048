package lock

// Check says why Define would refuse a definition, whatever the state of the mesh.
func (s *Service) Check(def Definition) error {
	_, err := s.complete(def)
	return err
}

// Tokens returns a lock's name for each of its tokens that is on this node. Unlike List it sends nothing.
func (s *Service) Tokens() (names []string) {
	for _, name := range s.slots.Names() {
		l := s.slots.Lock(name)
		for n := range l.Slots {
			if l.Has(n) {
				names = append(names, name)
			}
		}
	}
	return names
}
