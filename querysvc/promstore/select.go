package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

const (
	// batchSeriesHours is how much is loaded at once: about a million samples at 15 s.
	batchSeriesHours = 8 << 10
	// Below minParallelSeries a second statement costs more than a second core gains.
	minParallelSeries = 256
)

// selection is the series that a selector accepts, before their points are loaded.
type selection struct {
	*Range
	selector *selector
	all      []*series
}

func (r *Range) selectSeries(ctx context.Context, sel *selector) (selection, error) {
	streams, err := r.streams(ctx, sel)
	return selection{r, sel, merge(streams)}, err
}

func (s selection) batchSize() int {
	return max(batchSeriesHours/max(int(s.To.Hour()-s.From.Hour())+1, 1), 1)
}

// Select implements storage.Querier. Points are loaded a batch of series at a
// time, as they are iterated, so that the engine seldom holds them all.
func (r *Range) Select(ctx context.Context, sorted bool, hints *promstorage.SelectHints, matchers ...*labels.Matcher) promstorage.SeriesSet {
	if hints != nil {
		r = r.store.between(max(hints.Start, int64(r.From)), min(hints.End, int64(r.To)))
	}
	selected, err := r.selectSeries(ctx, newSelector(matchers))
	if err != nil {
		return promstorage.ErrSeriesSet(err)
	}
	if sorted {
		slices.SortFunc(selected.all, func(a, b *series) int { return labels.Compare(a.labels, b.labels) })
	}
	l := &loader{Range: r, ctx: ctx, selector: selected.selector, pinned: hints != nil && hints.Func == "timestamp"}
	for batch := range slices.Chunk(selected.all, selected.batchSize()) {
		for _, s := range batch {
			s.loader, s.batch = l, batch
		}
	}
	return NewSeriesSet(selected.all)
}

// series is the streams that have one label set.
type series struct {
	labels  labels.Labels
	streams []*stream

	loader  *loader
	batch   []*series
	samples *samples // nil unless its batch is the one that is loaded
}

func merge(streams []stream) (all []*series) {
	byLabels := make(map[string]*series, len(streams))
	var key []byte
	for i := range streams {
		set := streams[i].layers().flatten()
		key = set.Bytes(key)
		s := byLabels[string(key)]
		if s == nil {
			s = &series{labels: set}
			byLabels[string(key)], all = s, append(all, s)
		}
		s.streams = append(s.streams, &streams[i])
	}
	return all
}

// Labels implements storage.Series.
func (s *series) Labels() labels.Labels { return s.labels }

// Iterator implements storage.Series.
func (s *series) Iterator(chunkenc.Iterator) chunkenc.Iterator {
	if s.samples == nil {
		if err := s.loader.load(s.batch); err != nil {
			return &iterator{samples: &samples{}, at: -1, err: err}
		}
	}
	return &iterator{samples: s.samples, at: -1}
}

// Computed returns a series with a value at each time of a grid.
func Computed(set labels.Labels, grid eval.Grid, valueAt func(step int) float64) promstorage.Series {
	return &promstorage.SeriesEntry{Lset: set, SampleIteratorFn: func(chunkenc.Iterator) chunkenc.Iterator {
		all := make([]sample, grid.Windows)
		for step := range all {
			all[step] = sample{time: grid.Time(step), value: valueAt(step)}
		}
		return &iterator{samples: &samples{all: all}, at: -1}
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
