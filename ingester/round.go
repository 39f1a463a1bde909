package ingester

import (
	"sync"
	"time"
)

// round numbers the inserts of staged points. The flusher holds it while it inserts.
type round struct {
	sync.Mutex
	open int64
}

// CloseRound returns the round that later inserts go to, which is also later than one that the caller has seen in
// the staging tables. All the others are then complete, but for an insert that failed and so will be made again.
func (s *Service) CloseRound(latestSeen int64) int64 {
	s.round.Lock()
	defer s.round.Unlock()
	s.round.open = max(s.round.open+1, latestSeen+1, time.Now().UnixMicro())
	return s.round.open
}
