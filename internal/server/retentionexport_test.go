package server

import "context"

// ExpireAsScheduled makes the pass that the server makes unasked.
func (s *Server) ExpireAsScheduled(ctx context.Context) error {
	return s.retention.expirer.Pass(ctx, false)
}
