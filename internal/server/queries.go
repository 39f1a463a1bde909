package server

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/querysvc"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (s *Server) startQueries() error {
	s.queries = querysvc.New(querysvc.Config{
		ClickHouse: s.db, Ingester: s.ingester, Gate: s.gate, Limits: s.limits,
		Retention: func(project schema.Project) time.Duration {
			return time.Duration(s.retention.keeper.Of(project).Rollups)
		},
		Horizons: s.horizons, Book: s.book, Deleted: s.deletes.deleter, Usage: &s.insights.usage, CacheBytes: int64(s.cfg.CacheMemory), Logger: s.logger, Registerer: s.registry,
	})
	return nil
}
