package hot

// NewWithClock returns a store whose time a test decides.
var NewWithClock = newStore

// ExpireNow does what Expire does at each tick.
func (s *Store) ExpireNow() { s.expire() }
