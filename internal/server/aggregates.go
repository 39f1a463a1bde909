package server

import (
	"context"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/aggregate"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// AggregationConfig holds what only the configuration file can set.
type AggregationConfig struct {
	// Aggregations are those of the file when it was first read.
	Aggregations map[schema.Project]aggregation.Settings `kong:"-"`
}

type aggregateState struct {
	keeper  *aggregation.Keeper
	service *aggregate.Service
	// mutex orders the start with a reload that comes during it.
	mutex    sync.Mutex
	settings map[schema.Project]aggregation.Settings
}

func (s *Server) configureAggregates(settings map[schema.Project]aggregation.Settings) {
	if err := s.cfg.checkSharedLake(settings); err != nil {
		s.logger.Error("the aggregation rules stay as they were", "error", err)
		return
	}
	a := &s.aggregates
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.settings = settings; a.service != nil {
		if err := a.service.Configure(context.Background(), settings); err != nil {
			s.logger.Error("a change of aggregation rules could not be saved, and will be tried again", "error", err)
		}
	}
}

func (s *Server) openAggregates() error {
	s.archive = archive.New(s.book, int64(s.cfg.CacheMemory), s.registry)
	if s.archive.Lake = s.lake; s.cfg.tiered() {
		s.archive.TierAfter = max(time.Duration(s.cfg.TierAfter), 1)
	}
	s.aggregates.keeper = aggregation.NewKeeper(s.control, s.logger)
	return nil
}

// startAggregates comes before the first write.
func (s *Server) startAggregates(ctx context.Context) error {
	s.aggregates.mutex.Lock()
	defer s.aggregates.mutex.Unlock()
	cfg := aggregate.Config{
		Keeper: s.aggregates.keeper, Control: s.control, Ingester: s.ingesters, ClickHouse: s.db, Source: archive.Raw{Archive: s.archive, ClickHouse: s.db},
		Deletes: s.deletes.deleter, Horizons: s.horizons, OnDisk: s.earliestOnDisk, Logger: s.logger, Registerer: s.registry,
	}
	owner := s.cluster.owner
	if owner != nil {
		cfg.Pull = owner.Pull
	}
	service := aggregate.New(cfg)
	if s.aggregates.service = service; owner != nil {
		// A change of rules needs flushes, and so has to wait until the owner is announced.
		owner.Aggregator = service
		service.Want(s.aggregates.settings)
	} else {
		s.ingester.Aggregator = service
		if err := service.Configure(ctx, s.aggregates.settings); err != nil {
			return err
		}
	}
	// What is left undone is found by the next start.
	s.onStopWithin(time.Duration(s.cfg.DrainTimeout)/2, func(ctx context.Context) error {
		if len(s.aggregates.keeper.Projects()) > 0 && s.ingesters.Flush(ctx) == nil {
			_, _ = service.Settle(ctx)
		}
		return nil
	})
	s.runJob(func(ctx context.Context) error {
		service.Run(ctx)
		return nil
	})
	return nil
}
