package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/configfile"
	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
)

// The control state that says since when every use of a metric has been recorded.
const (
	usageKind     control.Kind = "usage"
	usageSinceKey string       = "since"
)

// usageGrace is how long a stop waits for ClickHouse to take the last uses.
const usageGrace = 3 * time.Second

type insightState struct {
	usage usage.Recorder
	since atomic.Pointer[time.Time]
}

func (s *Server) openInsights() error {
	now := func() string { return time.Now().UTC().Format(time.RFC3339) }
	s.insights.since.Store(new(time.Now()))
	s.control.Add(usageKind, usageSinceKey, now())
	s.control.Watch(usageKind, func(_, value string) {
		if since, err := time.Parse(time.RFC3339, value); err == nil {
			s.insights.since.Store(&since)
		}
	})
	s.onStopWithin(usageGrace, func(ctx context.Context) error {
		if err := s.insights.usage.Save(ctx, s.db); err != nil {
			// A metric that only these uses read would otherwise seem unused for certain.
			s.control.Set(usageKind, usageSinceKey, now())
			s.logger.Warn("the latest usage of metrics is lost, so its record begins anew", "error", err)
		}
		return nil
	})
	s.runJob(func(ctx context.Context) error {
		s.insights.usage.Run(ctx, s.db, s.logger)
		return nil
	})
	return nil
}

func (s *Server) routeInsights(router chi.Router) {
	s.queries.RouteInsights(router, func() time.Time { return *s.insights.since.Load() }, configfile.ParseAggregations)
}
