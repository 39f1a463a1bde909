package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// samplesPerHistogram is the size of a native histogram without its buckets.
const samplesPerHistogram = 7

func (r *Range) selectAll(ctx context.Context, matchers []*labels.Matcher) (*Selection, error) {
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if err != nil {
		return nil, err
	}
	return r.selection(ctx, sel, of)
}

// Select implements storage.Querier. Series always come sorted, so that the
// engine settles ties alike wherever points lie. Their points are loaded a
// batch at a time, as they are iterated, so that the engine seldom holds them all.
func (r *Range) Select(ctx context.Context, _ bool, hints *promstorage.SelectHints, matchers ...*labels.Matcher) promstorage.SeriesSet {
	if hints != nil {
		r = r.store.between(max(hints.Start, int64(r.From)), min(hints.End, int64(r.To)), newSelector(matchers).metricNames()...)
	}
	r, err := r.sideFor(matchers)
	if err != nil {
		return promstorage.ErrSeriesSet(err)
	}
	s, err := r.selectAll(ctx, matchers)
	if err != nil {
		return promstorage.ErrSeriesSet(err)
	}
	l := &lazyLoader{loader: loader{Selection: s, batch: new(series.Batch)}, ctx: ctx, pinned: hints != nil && hints.Func == "timestamp"}
	all, labelsOf := make([]*lazySeries, s.Len()), s.Labeller(Everything)
	held := tab{turn: r.store.Turn}
	for i := range all {
		if all[i] = (&lazySeries{labels: labelsOf(i), of: l, index: i}); i%1024 == 1023 {
			eval.Pause(ctx)
		}
		if err := held.add(ShownBytes(all[i].labels)); err != nil {
			return promstorage.ErrSeriesSet(err)
		}
	}
	slices.SortFunc(all, func(a, b *lazySeries) int { return labels.Compare(a.labels, b.labels) })
	sorted := make([]stream, len(all))
	for i, one := range all {
		sorted[i], one.index = s.all[one.index], i
	}
	s.all = sorted
	var from prepared
	if l.ends, from, err = s.cuts(ctx, Purpose{}); err != nil {
		return promstorage.ErrSeriesSet(err)
	}
	l.source = from
	return NewSeriesSet(all)
}

// lazyLoader loads the batch of whichever series is iterated.
type lazyLoader struct {
	loader
	ctx        context.Context // the engine gives an iterator none
	ends       []int
	first, end int
	// pinned says that the engine keeps every iterator, and so all their samples.
	pinned bool
}

type lazySeries struct {
	labels labels.Labels
	of     *lazyLoader
	index  int
}

// Labels implements storage.Series.
func (s *lazySeries) Labels() labels.Labels { return s.labels }

// Iterator implements storage.Series.
func (s *lazySeries) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	it, reusable := reuse.(*iterator)
	if !reusable {
		it = &iterator{}
	}
	if it.at, it.err = -1, s.of.fill(&it.samples, s.index); it.err != nil {
		it.all = nil
	}
	return it
}

func (l *lazyLoader) fill(into *samples, index int) error {
	if index < l.first || index >= l.end {
		eval.Pause(l.ctx)
		next, _ := slices.BinarySearch(l.ends, index+1)
		if l.first, l.end = l.ends[next-1], l.ends[next]; l.ctx.Err() != nil {
			return context.Cause(l.ctx)
		}
		if err := l.load(l.ctx, l.all[l.first:l.end]); err != nil {
			l.end = l.first
			return err
		}
	}
	err := l.settled(into, l.all[index], int(l.places[index-l.first]), l.selector.mask, l.selector.wanted)
	if l.pinned && err == nil {
		return l.store.Turn.Memory(int64(len(into.all)+len(into.histograms)*samplesPerHistogram) * sampleBytes)
	}
	return err
}

// Computed returns a series with some values at the times of a grid, from its first window on.
func Computed(set labels.Labels, grid eval.Grid, values []float64) promstorage.Series {
	return &promstorage.SeriesEntry{Lset: set, SampleIteratorFn: func(chunkenc.Iterator) chunkenc.Iterator {
		all := make([]sample, len(values), len(values)+1)
		for step, v := range values {
			all[step] = sample{time: grid.Time(step), value: v}
		}
		// Without a stale marker the engine would look back to the last.
		all = append(all, sample{time: grid.Time(len(values)-1) + schema.UnixMilli(1), value: eval.Absent})
		return &iterator{samples: samples{all: all}, at: -1}
	}}
}

// ComputedHistograms does the same for histograms, of which a step may have none.
func ComputedHistograms(set labels.Labels, grid eval.Grid, at func(step int) *histogram.FloatHistogram) promstorage.Series {
	return &promstorage.SeriesEntry{Lset: set, SampleIteratorFn: func(chunkenc.Iterator) chunkenc.Iterator {
		it := &iterator{at: -1}
		for step := range grid.Windows {
			next := sample{time: grid.Time(step), value: eval.Absent}
			if h := at(step); h != nil {
				it.histograms = append(it.histograms, h)
				next.value, next.histogram = h.Count, uint32(len(it.histograms))
			}
			it.all = append(it.all, next)
		}
		return it
	}}
}

// NewSeriesSet returns some series as a set.
func NewSeriesSet[S promstorage.Series](all []S) promstorage.SeriesSet {
	return &seriesSet[S]{rest: all}
}

type seriesSet[S promstorage.Series] struct {
	current S
	rest    []S
}

func (s *seriesSet[S]) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet[S]) At() promstorage.Series          { return s.current }
func (*seriesSet[S]) Err() error                        { return nil }
func (*seriesSet[S]) Warnings() annotations.Annotations { return nil }
