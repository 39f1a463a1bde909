package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// batchSeriesHours is how much is loaded at once: about two million samples at 15 s.
const batchSeriesHours = 8 << 10

// Select implements storage.Querier. Points are loaded a batch of series at a
// time, as they are iterated, so memory does not grow with the selection.
func (r *Range) Select(ctx context.Context, sorted bool, hints *promstorage.SelectHints, matchers ...*labels.Matcher) promstorage.SeriesSet {
	if hints != nil {
		r = r.store.between(max(hints.Start, int64(r.From)), min(hints.End, int64(r.To)))
	}
	sel := newSelector(matchers)
	streams, err := r.streams(ctx, sel)
	if err != nil {
		return promstorage.ErrSeriesSet(err)
	}
	all := merge(streams)
	if sorted {
		slices.SortFunc(all, func(a, b *series) int { return labels.Compare(a.labels, b.labels) })
	}
	l := &loader{Range: r, ctx: ctx, selector: sel}
	hours := max(int(r.To.Hour()-r.From.Hour())+1, 1)
	for batch := range slices.Chunk(all, max(batchSeriesHours/hours, 1)) {
		for _, s := range batch {
			s.loader, s.batch = l, batch
		}
	}
	return &seriesSet{rest: all}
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

type seriesSet struct {
	current *series
	rest    []*series
}

func (s *seriesSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet) At() promstorage.Series          { return s.current }
func (*seriesSet) Err() error                        { return nil }
func (*seriesSet) Warnings() annotations.Annotations { return nil }
