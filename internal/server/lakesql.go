package server

import (
	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
)

// openLakeSQL finds the way by which ClickHouse reads the lake.
func (s *Server) openLakeSQL() error {
	s.sql.way = reach.Way{Lake: s.lake}
	if folder := s.cfg.LakeURL.parsed; s.cfg.ClickHouse == "" {
		s.sql.way.Gateway = reach.NewGateway(s.lake.Store)
		s.onStop(s.sql.way.Gateway.Close)
	} else if folder != nil {
		s.sql.way.Bucket = folder.String()
	}
	s.sql.pushdown = pushdown.New(pushdown.Config{Way: s.sql.way, Mode: s.cfg.LakeSQL, Logger: s.logger, Registerer: s.registry})
	return nil
}
