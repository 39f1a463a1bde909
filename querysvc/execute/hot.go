package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// errNotHot leaves a query to ClickHouse, as its answer depends on a time that the hot store does not hold.
var errNotHot = errors.New("not in the hot store")

// fromHot fills the groups from the hot store.
func (e *execution) fromHot(ctx context.Context) error {
	grid, since := e.Query.Grid, e.source.Hot.Since(e.Project)
	from := max(grid.From()+1, e.Horizon)
	if since > from {
		return errNotHot
	}
	within := e.source.Hot.View(e.Project, from, grid.To())
	metrics, selected, err := e.selectHot(ctx, within)
	if err == nil {
		err = e.checkWhole(metrics)
	}
	if err != nil {
		return err
	}
	read := within
	if hasIncrements(metrics) {
		read = e.source.Hot.View(e.Project, max(since, e.Horizon), grid.To())
	}
	size, atOnce := read.Batches(len(selected))
	folders := eval.NewPerWorker(func() *folder {
		f := &folder{execution: e, view: read, batch: series.NewBatch(), isWhole: since == hot.Always, partial: map[uint32]*eval.Folded{}}
		f.Folder = eval.Folder{Grid: grid, CountsWhole: f.countsWhole}
		return f
	})
	defer folders.Each(func(f *folder) { f.batch.Release() })
	return eval.Parallel(ctx, (len(selected)+size-1)/size, atOnce, func(ctx context.Context, worker, task int) error {
		first, end := task*size, min(task*size+size, len(selected))
		return folders.Of(worker).fold(ctx, selected[first:end], e.series[first:end])
	})
}

// selectHot fills in the series and their groups, and returns the hot store's series in the same order.
func (e *execution) selectHot(ctx context.Context, view *hot.View) ([]*plan.Metric, []*index.Series, error) {
	all, err := view.Metrics(ctx, e.MetricNames())
	if err != nil {
		return nil, nil, err
	}
	sel := index.Selector{ByKeys: true}
	var found []plan.Found
	for _, m := range all {
		one := plan.Found{Metric: plan.Metric{ID: m.ID, Type: m.Type, Name: m.Name, Unit: m.Unit}, PrometheusName: m.PrometheusName}
		if m != index.TargetInfo && e.Accepts(one) {
			found, sel.Metrics = append(found, one), append(sel.Metrics, m)
		}
	}
	for _, filter := range e.Query.Filters {
		if filter.Key != search.NameKey {
			sel.Conditions = append(sel.Conditions, index.Condition{Names: [...]string{filter.Key, filter.Key}, Matches: filter.Accepts, Values: filter.Values()})
		}
	}
	selection, err := view.Select(ctx, sel)
	if err != nil {
		return nil, nil, err
	}
	selected := slices.DeleteFunc(selection.Series, func(s *index.Series) bool { return !view.IsPresent(s) })
	if err := view.Check(); err != nil {
		return nil, nil, err
	}
	metrics, metricOf := e.Choose(found), map[schema.MetricID]*plan.Metric{}
	for _, m := range metrics {
		metricOf[m.ID] = m
	}
	var (
		planned  = make([]plan.Series, len(selected))
		memo     index.Memo[[]string]
		member   *index.Member
		metric   *plan.Metric
		resource []string
		shown    = e.shown
	)
	e.series = make([]*plan.Series, len(selected))
	for i, s := range selected {
		if s.Member != member {
			member, metric, resource = s.Member, metricOf[s.Metric.ID], shown(s.Resource)
		}
		planned[i], e.series[i] = plan.Series{Metric: metric, Resource: s.Resource.ID, Attributes: s.Own.ID}, &planned[i]
		planned[i].Group = e.groupOf(e.series[i], resource, memo.Get(s.Own, shown))
		if err := e.checkSize(); err != nil {
			return nil, nil, err
		}
	}
	return metrics, selected, nil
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

// folder is one worker's.
type folder struct {
	*execution
	view  *hot.View
	batch *series.Batch
	// isWhole says that the project has no points outside the hot store.
	isWhole bool

	eval.Folder
	current  *plan.Series
	earliest []schema.UnixMilli
	// partial has what the batch adds to each group, which spares workers from waiting for one another.
	partial map[uint32]*eval.Folded
	spare   []*eval.Folded
}

func (f *folder) fold(ctx context.Context, selected []*index.Series, planned []*plan.Series) (err error) {
	f.batch.Reset()
	f.Forget()
	if err = f.view.Load(ctx, selected, f.batch); err == nil {
		f.earliest, err = f.view.Earliest(f.earliest[:0], selected)
	}
	if err != nil {
		return err
	}
	f.batch.Sort(len(selected))
	across := f.across().Fold()
	for place, s := range planned {
		f.current, s.Earliest = s, f.earliest[place]
		runs, apart := f.batch.Of(place)
		if err := f.Fold(f.partialOf(s.Group), across, runs, apart, s.Metric.Reading, s.Metric.Type.Monotonic()); err != nil {
			return err
		}
	}
	for number, p := range f.partial {
		if f.spare = append(f.spare, p); p.Points > 0 {
			f.groups[number].add(p.Windows, across, p.Points, false, p.Traits)
		}
	}
	clear(f.partial)
	return nil
}

func (f *folder) partialOf(group uint32) *eval.Folded {
	p := f.partial[group]
	if p != nil {
		return p
	}
	if last := len(f.spare) - 1; last >= 0 {
		p, f.spare = f.spare[last], f.spare[:last]
		*p = eval.Folded{Windows: p.Windows}
		clear(p.Windows)
	} else {
		p = &eval.Folded{Windows: make([]eval.Cell, f.Grid.Windows)}
	}
	f.partial[group] = p
	return p
}

// countsWhole fails if something before the hot store could change the increment of a chain's first point.
func (f *folder) countsWhole(head eval.Head) (bool, error) {
	whole := !head.IsBaseline && head.Start >= f.WholeFrom(f.current)
	switch {
	case f.isWhole, head.IsDelta, head.First <= f.Grid.From():
	case head.IsBaseline && head.Start.Milli() <= head.First:
	case whole && head.Start >= f.view.From.Nano():
	default:
		return false, errNotHot
	}
	return whole, nil
}
