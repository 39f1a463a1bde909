package server

import (
	"context"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
)

func (s *Server) startIngester() (err error) {
	s.ingester, err = ingester.Open(ingester.Config{
		Dir: s.cfg.DataDir, ClickHouse: s.db, Book: s.book, Deletes: s.deletes.deleter, Horizons: s.horizons,
		HotWindow: time.Duration(s.cfg.HotWindow), HotBytes: int64(s.cfg.HotMemory),
		BufferBytes: int64(s.cfg.BufferLimit), Limits: s.limits, Routes: s.routing, Logger: s.logger, Registerer: s.registry,
	})
	if err != nil {
		return err
	}
	s.deletes.deleter.Ingester = s.ingester
	s.onStopWithin(time.Duration(s.cfg.DrainTimeout), s.ingester.Close)
	s.runJob(func(ctx context.Context) error {
		s.ingester.RunHot(ctx, s.db, s.logger)
		return nil
	})
	return nil
}
