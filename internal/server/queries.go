package server

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/querysvc"
)

func (s *Server) startQueries() error {
	s.queries = querysvc.New(querysvc.Config{
		ClickHouse: s.db, Ingester: s.ingester, Gate: s.gate, Limits: s.limits, Retention: time.Duration(s.cfg.Retention),
		Horizons: s.horizons, Book: s.book, CacheBytes: int64(s.cfg.CacheMemory), Logger: s.logger, Registerer: s.registry,
	})
	return nil
}
