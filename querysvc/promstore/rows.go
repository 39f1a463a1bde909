package promstore

import (
	"fmt"
	"math"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/histogram"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// array is an array column whose rows are read in place.
type array[T any] struct {
	proto.ColArr[T]
	elements *[]T
}

func (a *array[T]) at(i int) []T {
	if a.elements == nil {
		return nil // The table has no such column.
	}
	return (*a.elements)[int(a.Offsets[i])-a.RowLen(i) : a.Offsets[i]]
}

func int32s(name string, a *array[int32]) plan.Column {
	data := new(proto.ColInt32)
	a.Data, a.elements = data, (*[]int32)(data)
	return plan.Column{Name: name, Data: &a.ColArr}
}

func int64s(name string, a *array[int64]) plan.Column {
	data := new(proto.ColInt64)
	a.Data, a.elements = data, (*[]int64)(data)
	return plan.Column{Name: name, Data: &a.ColArr}
}

func floats(name string, a *array[float64]) plan.Column {
	data := new(proto.ColFloat64)
	a.Data, a.elements = data, (*[]float64)(data)
	return plan.Column{Name: name, Data: &a.ColArr}
}

// rowColumns receive a block of either table of points.
type rowColumns struct {
	hour                                                     proto.ColInt32
	start                                                    proto.ColInt64
	flags, form                                              proto.ColUInt8
	times, nanos, digests, widths                            array[int32]
	scales, negativeOffsets, negativeWidths, positiveOffsets array[int32]
	values, spans, buckets                                   array[int64]
	bounds, sums, quantiles                                  array[float64]
}

func (c *rowColumns) of(table string) []plan.Column {
	columns := []plan.Column{
		{Name: "hour", Data: &c.hour}, {Name: "start", Data: &c.start}, {Name: "flags", Data: &c.flags}, {Name: "form", Data: &c.form},
		int32s("times", &c.times), int64s("values", &c.values), int32s("nanos", &c.nanos), int64s("spans", &c.spans),
	}
	if table == schema.PointsTable {
		return columns
	}
	return append(columns, int32s("digests", &c.digests), floats("bounds", &c.bounds), floats("sums", &c.sums),
		int64s("buckets", &c.buckets), int32s("widths", &c.widths), floats("quantiles", &c.quantiles), int32s("scales", &c.scales),
		int32s("negative_offsets", &c.negativeOffsets), int32s("negative_widths", &c.negativeWidths), int32s("positive_offsets", &c.positiveOffsets))
}

// row is one stored row. It is valid until the next block.
type row struct {
	*rowColumns
	index   int
	source  *source
	times   []int32
	buckets []int64
}

// row also makes a histogram's buckets cumulative, so it may be called only once for each.
func (c *rowColumns) row(i int, of *source) *row {
	r := &row{rowColumns: c, index: i, source: of, times: c.times.at(i), buckets: c.buckets.at(i)}
	if of.Metric.Type == schema.Histogram {
		for point := range slices.Chunk(r.buckets, len(c.bounds.at(i))+1) {
			for j := 1; j < len(point); j++ {
				point[j] += point[j-1]
			}
		}
	}
	return r
}

// reader returns how to get a stream's value of each point, or nil if the row has none for it.
func (r *row) reader(s *stream) func(point int) float64 {
	flags, form := schema.Flags(r.flags[r.index]), schema.Form(r.form[r.index])
	values, bounds := r.values.at(r.index), r.bounds.at(r.index)
	bound := slices.Index(bounds, s.bound)
	switch {
	case flags&schema.Stale != 0:
		return func(int) float64 { return staleNaN }
	case s.part == sumPart && flags&schema.HasSum != 0:
		sums := r.sums.at(r.index)
		return func(point int) float64 { return sums[point] }
	case s.part == quantilePart && bound >= 0:
		quantiles := r.quantiles.at(r.index)
		return func(point int) float64 { return quantiles[point*len(bounds)+bound] }
	case s.part == bucketPart && bound >= 0 && !math.IsInf(s.bound, 1):
		return func(point int) float64 { return float64(r.buckets[point*(len(bounds)+1)+bound]) }
	case s.part == sumPart, s.part == quantilePart, s.part == bucketPart && !math.IsInf(s.bound, 1):
		return nil
	}
	return func(point int) float64 { return form.Float(values[point]) }
}

func (r *row) appendTo(to sink, from, until schema.UnixMilli) error {
	read := r.reader(to.stream)
	if read == nil {
		return nil
	}
	flags, hour := schema.Flags(r.flags[r.index]), schema.Hour(r.hour[r.index]).Start()
	isDelta := flags&(schema.Delta|schema.Stale) == schema.Delta
	isNative := to.part == wholeHistogram && flags&schema.Stale == 0
	to.into.all = slices.Grow(to.into.all, len(r.times))
	buckets := r.buckets
	for point, offset := range r.times {
		s := sample{time: hour + schema.UnixMilli(offset), start: schema.UnixNano(r.start[r.index]), value: read(point)}
		var own []int64
		if isNative {
			width := r.widths.at(r.index)[point]
			own, buckets = buckets[:width], buckets[width:]
		}
		if s.time < from || s.time > until {
			continue
		}
		if isDelta {
			s.start, s.delta = r.delta(point, s.time)
		}
		if isNative {
			h, err := r.native(point, own)
			if err != nil {
				return err
			}
			to.into.histograms = append(to.into.histograms, h)
			s.histogram = uint32(len(to.into.histograms))
		}
		to.into.all = append(to.into.all, s)
	}
	return nil
}

// delta returns a delta's start, and a mark of all else that tells it from its twins.
func (r *row) delta(point int, t schema.UnixMilli) (schema.UnixNano, uint32) {
	nanos := r.nanos.at(r.index)[point]
	mark := uint32(nanos)<<1 ^ uint32(r.source.Resource.Low) ^ uint32(r.source.Attributes.Low>>32) ^ uint32(r.source.Metric.ID)
	if digests := r.digests.at(r.index); digests != nil {
		mark ^= uint32(digests[point])
	}
	return t.Nano() + schema.UnixNano(int64(nanos)-r.spans.at(r.index)[point]), mark | 1
}

// native converts an exponential point, given its zero count and buckets.
func (r *row) native(point int, counts []int64) (*histogram.FloatHistogram, error) {
	i := r.index
	p := schema.Point{Flags: schema.Flags(r.flags[i]), Value: r.values.at(i)[point]}
	if p.Flags&schema.Float != 0 {
		p.Value = int64(math.Float64bits(schema.Form(r.form[i]).Float(p.Value)))
	}
	negative := r.negativeWidths.at(i)[point]
	d := schema.Distribution{
		Bounds: r.bounds.at(i), Buckets: counts, Scale: r.scales.at(i)[point],
		Negative: schema.Span{Offset: r.negativeOffsets.at(i)[point], Width: negative},
		Positive: schema.Span{Offset: r.positiveOffsets.at(i)[point], Width: int32(len(counts)) - 1 - negative},
	}
	if p.Flags&schema.HasSum != 0 {
		d.Sum = r.sums.at(i)[point]
	}
	h, err := native(r.source.verbatim, p, &d)
	if err != nil {
		return nil, fmt.Errorf("a point of %.100q: %w", r.source.Metric.Name, err)
	}
	return h, nil
}
