package aggregate

import "context"

// Still runs a function while ClickHouse has the aggregates of all the rounds that count as settled. A server that
// starts from a copy of that moment adds up the others anew.
func (s *Service) Still(ctx context.Context, run func() error) error {
	s.progress.settling.Lock()
	defer s.progress.settling.Unlock()
	if len(s.Keeper.Projects()) > 0 {
		if err := s.Ingester.Flush(ctx); err != nil {
			return err
		}
	}
	return run()
}
