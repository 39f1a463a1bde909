package server

import (
	"context"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// RetentionConfig holds the settings of retention beside the flag of that name.
type RetentionConfig struct{}

type retentionState struct{}

func (s *Server) openRetention() error { return nil }

func (s *Server) routeRetention(chi.Router) {}

func (s *Server) horizons(_ schema.Project, now time.Time) schema.Horizons {
	horizon := schema.UnixMilli(now.Add(-time.Duration(s.cfg.Retention)).UnixMilli())
	return schema.Horizons{Points: horizon, Rollups: horizon}
}

// firstWholeDay returns the first from which none of a project's points have been dropped while its rollups were kept.
func (s *Server) firstWholeDay(schema.Project) schema.Day { return (-schema.QueryLimit).Hour().Day() }

func (s *Server) startExpiry() error {
	s.runJob(func(ctx context.Context) error {
		lifecycle.RunExpiry(ctx, s.db, time.Duration(s.cfg.Retention), s.logger)
		return nil
	})
	return nil
}
