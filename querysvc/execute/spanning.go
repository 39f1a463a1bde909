package execute

import (
	"context"
	"maps"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// newestTime returns the part of a query that the hot store can take, which spares it a flush. Trace ids are read in one place.
func (e *execution) newestTime() *hot.View {
	from, to := max(e.source.Split(e.Project, e.MetricNames()...), e.Scan(true).From), e.Query.Grid.To()
	if from > to || e.Query.Exemplars > 0 {
		return nil
	}
	return e.source.Hot.View(e.Project, from, to, e.MetricNames()...)
}

// coldThrough is the last millisecond that ClickHouse must have.
func (e *execution) coldThrough() schema.UnixMilli {
	if e.newer != nil {
		return e.newer.From - 1
	}
	return e.Query.Grid.To()
}

// selectCold fills in the metrics, the series and their groups, with any that only the hot store has yet.
func (e *execution) selectCold(ctx context.Context) (err error) {
	var newer []*index.Metric
	if e.newer != nil {
		if newer, err = e.hotMetrics(ctx, e.newer); err != nil {
			return err
		}
	}
	found, err := e.findMetrics(ctx)
	if e.metrics, e.warnings = e.Choose(appendFound(found, newer...)); err == nil && len(found) > 0 && len(e.metrics) > 0 {
		err = e.selectSeries(ctx)
	}
	if err != nil || e.newer == nil {
		return err
	}
	selected, err := e.hotSeries(ctx, e.newer, newer)
	if err != nil {
		return err
	}
	earliest, err := e.newer.Earliest(nil, selected)
	if err != nil {
		return err
	}
	metricOf, known := e.metricsByID(), make(map[schema.SeriesID]*plan.Series, len(e.series))
	for _, s := range e.series {
		known[s.ID()] = s
	}
	// A resource that ClickHouse knows from earlier may have a series that it does not.
	resources := map[schema.SetID]bool{}
	for i, s := range selected {
		planned := known[s.ID()]
		if planned == nil {
			planned = &plan.Series{Metric: metricOf[s.Metric.ID], Resource: s.Resource.ID, Attributes: s.Own.ID, Earliest: earliest[i]}
			planned.Group, e.series = e.groupOf(planned, e.shown(s.Resource), e.shown(s.Own)), append(e.series, planned)
			resources[s.Resource.ID] = true
		}
		planned.Newer, planned.Earliest = s, min(planned.Earliest, earliest[i])
	}
	if err := e.countSelected(len(e.series)); err != nil || len(resources) == 0 || !e.hasIncrements() {
		return err
	}
	older, err := archive.Earliest(ctx, e.describing(), e.History(true), slices.Collect(maps.Keys(resources)))
	for _, s := range e.series {
		if first, found := older[s.Resource]; found {
			s.Earliest = min(s.Earliest, first)
		}
	}
	return err
}
