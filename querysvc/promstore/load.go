package promstore

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxBatchNumbers bounds the memory of a batch whose series report very often.
	maxBatchNumbers = 32 << 20
	// samplesPerHistogram is the size of a native histogram without its buckets.
	samplesPerHistogram = 7
	// targetInfoEvery is half of PromQL's look-back, as in Prometheus.
	targetInfoEvery = 150_000
)

// loader holds the samples of one batch of a selection.
type loader struct {
	*Range
	ctx      context.Context // the engine gives an iterator none
	selector *selector
	loaded   []*series
	numbers  int
	// pinned says that the engine keeps every iterator, and so every batch.
	pinned bool
}

// sink is a stream with the samples that it adds to.
type sink struct {
	*stream
	into *samples
}

// reading is the sources of one table, and the sinks of each.
type reading struct {
	sources []*source
	sinks   map[*source][]sink
}

func (r *reading) add(to sink) {
	if r.sinks == nil {
		r.sinks = map[*source][]sink{}
	}
	if r.sinks[to.source] == nil {
		r.sources = append(r.sources, to.source)
	}
	r.sinks[to.source] = append(r.sinks[to.source], to)
}

func (l *loader) unload() {
	for _, s := range l.loaded {
		s.samples = nil
	}
	if l.loaded = nil; !l.pinned {
		l.numbers = 0
	}
}

func (l *loader) load(batch []*series) error {
	l.unload()
	var numbers, distributions reading
	targets := map[schema.SetID]*samples{}
	filled := make([]samples, len(batch))
	for i, s := range batch {
		for _, one := range s.streams {
			switch one.part {
			case targetInfo:
				targets[one.Resource] = &filled[i]
			case wholeNumber:
				numbers.add(sink{one, &filled[i]})
			default:
				distributions.add(sink{one, &filled[i]})
			}
		}
	}
	err := l.read(schema.PointsTable, numbers)
	if err == nil {
		err = l.read(schema.DistributionsTable, distributions)
	}
	if err == nil {
		err = l.readTargets(targets)
	}
	for i := 0; err == nil && i < len(filled); i++ {
		err = filled[i].settle()
	}
	if err != nil {
		return err
	}
	for i, s := range batch {
		s.samples = &filled[i]
	}
	l.loaded = batch
	return nil
}

func (l *loader) read(table string, from reading) error {
	if len(from.sources) == 0 {
		return nil
	}
	var place proto.ColUInt32
	var block rowColumns
	columns := block.of(table)
	results := []proto.ColResult{&place}
	for _, column := range columns {
		results = append(results, column.Data)
	}
	return l.each(l.ctx, l.Rows(table, columns, seriesOf(from.sources), l.selector.mask, l.selector.wanted), func(i int) error {
		src := from.sources[place[i]]
		r := block.row(i, src)
		if src.Metric.Type == schema.ExponentialHistogram {
			l.numbers += len(r.times) * samplesPerHistogram
		}
		if l.numbers += len(r.times)*len(from.sinks[src]) + len(r.buckets)/4; l.numbers > maxBatchNumbers {
			return fmt.Errorf("%w: it needs more than %d samples at once; use a shorter range", execute.ErrTooLarge, maxBatchNumbers)
		}
		for _, to := range from.sinks[src] {
			if err := r.appendTo(to, l.From, l.To); err != nil {
				return err
			}
		}
		return nil
	}, results...)
}

// readTargets gives target_info a sample from a resource's first point of each hour to its last.
func (l *loader) readTargets(targets map[schema.SetID]*samples) error {
	if len(targets) == 0 {
		return nil
	}
	type resourceHour struct {
		id   schema.SetID
		hour schema.Hour
	}
	var id proto.ColUInt128
	var first, last proto.ColInt64
	spans := map[resourceHour][2]schema.UnixMilli{}
	for _, table := range []string{schema.PointsTable, schema.DistributionsTable} {
		err := l.each(l.ctx, l.Presence(table, slices.Collect(maps.Keys(targets))), func(i int) error {
			span := [2]schema.UnixMilli{schema.UnixMilli(first[i]), schema.UnixMilli(last[i])}
			key := resourceHour{storage.SetID(id[i]), span[0].Hour()}
			if other, found := spans[key]; found {
				span = [2]schema.UnixMilli{min(span[0], other[0]), max(span[1], other[1])}
			}
			spans[key] = span
			return nil
		}, &id, &first, &last)
		if err != nil {
			return err
		}
	}
	for key, span := range spans {
		for t := span[0]; t < span[1]+targetInfoEvery; t += targetInfoEvery {
			if at := min(t, span[1]); at >= l.From && at <= l.To {
				targets[key.id].all = append(targets[key.id].all, sample{time: at, value: 1})
			}
		}
	}
	return nil
}
