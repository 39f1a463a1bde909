// Package catalog tells what projects have: their metrics, and the keys and values of their attributes.
package catalog

import (
	"context"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Store is one project for the length of one turn.
type Store struct {
	execute.Source
	Project schema.Project
	Now     time.Time
	// Horizon is the first millisecond that it shows.
	Horizon schema.UnixMilli

	// only has the metrics that the store of a side shows.
	only map[schema.MetricID]bool
}

// At returns the store of a side, which shows only some metrics.
func (s *Store) At(side schema.Side, metrics []*aggregation.Metric) *Store {
	other := *s
	other.Project, other.only = s.Project.At(side), aggregation.IDs(metrics)
	return &other
}

// sides returns the stores that have the metrics of some names, or all if there are none, within a time: the
// main one, that of the raw series, and that of the aggregates whose raw points are discarded.
func (s *Store) sides(ctx context.Context, names []string, within plan.Scan) ([]*Store, error) {
	stores := []*Store{s}
	if kept := s.Aggregates.Having(s.Project, names, schema.Raw, within.From, within.To); len(kept) > 0 {
		stores = append(stores, s.At(schema.Raw, kept))
	}
	if discarded := s.Aggregates.Having(s.Project, names, schema.Discarded, within.From, within.To); len(discarded) > 0 {
		return append(stores, s.At(schema.Sums, discarded)), s.SyncAggregates(ctx, discarded, -schema.QueryLimit, schema.QueryLimit)
	}
	return stores, nil
}

// Between leaves out what is before the horizon.
func (s *Store) Between(from, to schema.UnixMilli) plan.Scan {
	return plan.Scan{Project: s.Project, From: max(from, s.Horizon), To: to}
}

// Days does the same for whole days.
func (s *Store) Days(first, last schema.Day) plan.Scan {
	return s.Between(first.FirstHour().Start(), (last+1).FirstHour().Start()-1)
}

// Retained is all the time that it shows.
func (s *Store) Retained() plan.Scan { return s.Between(s.Horizon, schema.QueryLimit) }

// Await returns once ClickHouse has all that was acknowledged of some time.
func (s *Store) Await(ctx context.Context, scan plan.Scan) error {
	if err := s.Sync(ctx, s.Project, scan.To); err != nil {
		return err
	}
	return s.CheckWhole(s.Project, scan.From-1, scan.To)
}

// describing is for statements that read only metrics, resources and series.
func (s *Store) describing() storage.Runner { return s.Archive.Describing(s.Project, s.ClickHouse) }

// named returns a name as a list, which is nil for all.
func named(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}
