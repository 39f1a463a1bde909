package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// errNotHot leaves a query to ClickHouse.
var errNotHot = errors.New("the answer depends on a time that the hot store does not hold")

// fromHot fills the groups from the hot store.
func (e *execution) fromHot(ctx context.Context) error {
	names := e.MetricNames()
	grid, since := e.Query.Grid, e.source.HotSince(e.Project, names...)
	from := max(grid.From()+1, e.Horizon)
	if since > from {
		return errNotHot
	}
	err := e.selectHot(ctx, e.source.Hot.View(e.Project, from, e.SelectsThrough(), names...))
	if err = cmp.Or(err, e.checkWhole()); err != nil {
		return err
	}
	within := e.source.Hot.View(e.Project, from, grid.To(), names...)
	read := within
	if e.hasIncrements() {
		read = e.source.Hot.View(e.Project, max(since, e.Horizon), grid.To(), names...)
	}
	size, atOnce := read.Batches(len(e.selected))
	err = e.eachFolder(func(folders eval.PerWorker[folder]) error {
		return eval.ParallelParts(ctx, len(e.selected), size, atOnce, func(ctx context.Context, worker, first, end int) error {
			return folders.Of(worker).foldHot(ctx, read, since == hot.Always, e.selected[first:end], e.series[first:end])
		})
	})
	if err != nil {
		return err
	}
	return e.hotTraces(within, e.selected)
}

// selectHot fills in the metrics, the series and their groups.
func (e *execution) selectHot(ctx context.Context, view *hot.View) error {
	all, err := e.hotMetrics(ctx, view)
	if err != nil {
		return err
	}
	e.metrics, e.warnings = e.Choose(appendFound(nil, all...))
	if e.selected, err = e.hotSeries(ctx, view, all); err == nil {
		err = e.countSelected(len(e.selected))
	}
	if err != nil {
		return err
	}
	return e.groupHot(e.metricsByID())
}

func (e *execution) hotMetrics(ctx context.Context, view *hot.View) ([]*index.Metric, error) {
	all, err := view.Metrics(ctx, e.MetricNames())
	return slices.DeleteFunc(all, func(m *index.Metric) bool { return m == index.TargetInfo }), err
}

func appendFound(dst []plan.Found, metrics ...*index.Metric) []plan.Found {
	for _, m := range metrics {
		dst = append(dst, plan.Found{Metric: plan.Metric{ID: m.ID, Type: m.Type, Name: m.Name, Unit: m.Unit}, PrometheusName: m.PrometheusName})
	}
	return dst
}

// hotSeries returns those that pass the filters, of the chosen ones among some metrics.
func (e *execution) hotSeries(ctx context.Context, view *hot.View, all []*index.Metric) ([]*index.Series, error) {
	metricOf := e.metricsByID()
	conditions, choices := splitFilters(e.Query.Filters)
	selection, err := view.Select(ctx, index.Selector{
		Metrics: slices.DeleteFunc(all, func(m *index.Metric) bool { return metricOf[m.ID] == nil }), Conditions: conditions, ByKeys: true,
	})
	if err != nil {
		return nil, err
	}
	var (
		member *index.Member
		metric *plan.Metric
	)
	selected := slices.DeleteFunc(selection.Series, func(s *index.Series) bool {
		if choices != nil && s.Member != member {
			member, metric = s.Member, metricOf[s.Metric.ID]
		}
		return choices != nil && !choices.accept(s, metric) || !view.IsPresent(s)
	})
	return selected, view.Check()
}

func (e *execution) groupHot(metricOf map[schema.MetricID]*plan.Metric) error {
	const countEvery = 1024
	var (
		planned  = make([]plan.Series, len(e.selected))
		memo     index.Memo[[]string]
		member   *index.Member
		metric   *plan.Metric
		resource []string
		shown    = e.shown
	)
	e.series = make([]*plan.Series, len(e.selected))
	for i, s := range e.selected {
		if s.Member != member {
			member, metric, resource = s.Member, metricOf[s.Metric.ID], shown(s.Resource)
		}
		planned[i], e.series[i] = plan.Series{Metric: metric, Resource: s.Resource.ID, Attributes: s.Own.ID}, &planned[i]
		if planned[i].Group = e.groupOf(e.series[i], resource, memo.Get(s.Own, shown)); len(e.groups)-e.countedGroups == countEvery {
			if err := e.countSelected(len(e.selected)); err != nil {
				return err
			}
		}
	}
	return e.countSelected(len(e.selected))
}

// shown returns a set's attributes as groupOf takes them.
func (e *execution) shown(set *index.Set) (texts []string) {
	attributes := set.Labels[index.AsSent]
	if e.Query.GroupBy == nil {
		attributes.Range(func(l labels.Label) { texts = append(texts, l.Name, l.Value) })
		return texts
	}
	for _, key := range e.Query.GroupBy.Keys {
		texts = append(texts, attributes.Get(key))
	}
	return texts
}

// foldHot adds some series to their groups. hasAll says that the project has no points outside the hot store.
func (f *folder) foldHot(ctx context.Context, view *hot.View, hasAll bool, selected []*index.Series, planned []*plan.Series) (err error) {
	f.begin()
	if err = view.Load(ctx, selected, f.batch); err == nil {
		f.earliest, err = view.Earliest(f.earliest[:0], selected)
	}
	if err != nil {
		return err
	}
	for place, s := range planned {
		s.Earliest = f.earliest[place]
	}
	// It fails if something before the hot store could change the increment of a chain's first point.
	f.CountsWhole = func(head eval.Head) (bool, error) {
		whole := f.IsWhole(f.current, head)
		switch {
		case hasAll, head.IsDelta, head.First <= f.Grid.From():
		case head.IsBaseline && head.Start.Milli() <= head.First:
		case whole && head.Start >= view.From.Nano():
		default:
			return false, errNotHot
		}
		return whole, nil
	}
	return f.foldBatch(planned)
}
