package ingester

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// Hot returns the store of the newest points, or nil if its window is 0.
func (s *Service) Hot() *hot.Store { return s.hot }

// RunHot refills the hot store and then keeps it to its window, until ctx ends.
func (s *Service) RunHot(ctx context.Context, db storage.Runner, logger *slog.Logger) {
	if s.hot == nil {
		return
	}
	var expiring sync.WaitGroup
	defer expiring.Wait()
	expiring.Go(func() { s.hot.Expire(ctx) })
	began := time.Now()
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := s.backlog.await(ctx, s.recovered)
		if err == nil {
			err = s.deletes.Load(ctx)
		}
		if err == nil {
			err = s.hot.Refill(ctx, db)
		}
		if err == nil {
			logger.Info("the hot store is filled", "series", s.hot.Usage().Series, "took", time.Since(began).Round(time.Millisecond))
			return
		}
		if ctx.Err() == nil && (delay == minRetryDelay || delay == maxRetryDelay) {
			logger.Warn("the hot store holds only what has come since the start, and will try again to read the rest", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

func meterHot(registerer prometheus.Registerer, store *hot.Store) {
	gauge := func(name, help string, value func(hot.Usage) float64) {
		promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{Name: "gaugehouse_hot_" + name, Help: help}, func() float64 { return value(store.Usage()) })
	}
	gauge("bytes", "Memory of the hot store, as its budget counts it.", func(u hot.Usage) float64 { return float64(u.Bytes) })
	gauge("series", "Series in the hot store.", func(u hot.Usage) float64 { return float64(u.Series) })
	gauge("window_seconds", "The shortest time back that the hot store holds for any project.", func(u hot.Usage) float64 { return u.Window.Seconds() })
	gauge("filled", "1 once the hot store has read its window from ClickHouse.", func(u hot.Usage) float64 {
		if u.Filled {
			return 1
		}
		return 0
	})
}
