package insights

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Aggregated is what aggregation rules took and made on a day, none of which is in the main store.
type Aggregated struct {
	RawSeries        int64 `json:"rawSeries"`
	EarlierRawSeries int64 `json:"earlierRawSeries"`
	// These are the aggregates'.
	Series int64 `json:"series"`
	Points int64 `json:"points"`
	Bytes  int64 `json:"bytes"`
}

func (a *Aggregated) add(more Aggregated) {
	*a = Aggregated{a.RawSeries + more.RawSeries, a.EarlierRawSeries + more.EarlierRawSeries, a.Series + more.Series, a.Points + more.Points, a.Bytes + more.Bytes}
}

// hasSides reports whether a rule has ever taken any of the project's points.
func (s *Survey) hasSides() bool { return len(s.Aggregates.Metrics(s.Project, nil)) > 0 }

// syncSides returns once ClickHouse has all that was acknowledged up to a time, wherever it goes.
func (s *Survey) syncSides(ctx context.Context, through schema.UnixMilli) error {
	sides := []schema.Side{schema.Main}
	if s.hasSides() {
		sides = append([]schema.Side{schema.Discarded}, schema.AggregateSides...) // The first shows the main and the raw side too.
	}
	for _, side := range sides {
		if err := s.Sync(ctx, s.Project.At(side), through); err != nil {
			return err
		}
	}
	return nil
}

// withRaw makes a scan see raw series as well as plain ones.
func (s *Survey) withRaw(scan plan.Scan) plan.Scan {
	if s.hasSides() {
		scan.Project = s.Project.At(schema.Discarded)
	}
	return scan
}

func (s *Survey) countRawSeries(ctx context.Context, all catalog) error {
	if !s.hasSides() {
		return nil
	}
	var id, is, was proto.ColUInt64
	return s.Each(ctx, s.day(s.Day).RawSeries(s.day(s.Earlier), s.only(all)), func(i int) {
		if m := all[schema.MetricID(id[i])]; m != nil {
			m.Aggregated.RawSeries, m.Aggregated.EarlierRawSeries = int64(is[i]), int64(was[i])
		}
	}, &id, &is, &was)
}

// weighAggregates surveys each of their sides as if it were a project.
func (s *Survey) weighAggregates(ctx context.Context, all catalog) error {
	for _, side := range schema.AggregateSides {
		own, ofSide := *s, catalog{}
		own.Project = s.Project.At(side)
		for id, m := range all {
			if m.Aggregated.RawSeries+m.Aggregated.EarlierRawSeries > 0 && (side == schema.Sums || !m.kind.Monotonic()) {
				ofSide[id] = &Metric{id: id, table: m.table}
			}
		}
		if len(ofSide) == 0 {
			continue
		}
		if err := own.countStoredSeries(ctx, ofSide, ofSide.ids()); err != nil {
			return err
		}
		if err := own.weigh(ctx, ofSide); err != nil {
			return err
		}
		s.Warnings = own.Warnings
		for id, m := range ofSide {
			all[id].Aggregated.add(Aggregated{Series: m.Series, Points: m.Points, Bytes: m.Bytes})
		}
	}
	return nil
}
