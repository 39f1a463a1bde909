package series

import (
	"slices"
	"sync/atomic"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Row is a row of either table of points, as the migrations describe it.
type Row struct {
	Type                                                     schema.MetricType
	Hour                                                     schema.Hour
	Start                                                    schema.UnixNano
	Flags                                                    schema.Flags
	Form                                                     schema.Form
	Times, Nanos, Widths                                     []int32
	Scales, NegativeOffsets, NegativeWidths, PositiveOffsets []int32
	Values, Spans, Buckets                                   []int64
	// Counts is empty unless it is a rollup's.
	Counts                               []int64
	Bounds, Sums, Mins, Maxes, Quantiles []float64
	// Version is 0, or else the same only for rows with the same times and counts.
	Version uint64
}

var versions atomic.Uint64

// NewVersion returns one that no row has had.
func NewVersion() uint64 { return versions.Add(1) }

// rowTimes is a batch's copy of a row's times and counts, which the next row may share.
type rowTimes struct {
	version uint64
	times   []int32
	// ends has where each stretch that is in order does.
	ends []int
	// counted has nothing but the counts, and is nil without any.
	counted *Details
}

func (b *Batch) timesOf(row *Row) *rowTimes {
	t := &b.lastTimes
	if row.Version != 0 && row.Version == t.version && (t.counted != nil) == (len(row.Counts) > 0) {
		return t
	}
	*t = rowTimes{version: row.Version, times: b.offsets.take(len(row.Times)), ends: t.ends[:0]}
	copy(t.times, row.Times)
	for i := 1; i < len(row.Times); i++ {
		if row.Times[i-1] >= row.Times[i] {
			t.ends = append(t.ends, i)
		}
	}
	if len(row.Times) > 0 {
		t.ends = append(t.ends, len(row.Times))
	}
	if len(row.Counts) > 0 {
		t.counted = &b.details.take(1)[0]
		*t.counted = Details{Counts: &b.lanes.take(1)[0]}
		*t.counted.Counts = Plain(b.copyOf(row.Counts), 1, 0)
	}
	return t
}

// AddRow copies a row's points from one time to another. It makes a run of
// each stretch that is in order.
func (b *Batch) AddRow(place int, row *Row, from, to schema.UnixMilli) {
	b.AddRowWithin(place, row, []schema.HourSpan{{First: row.Hour, End: row.Hour + 1}}, from, to)
}

// AddRowWithin does the same for some of the hours of a rollup's row.
func (b *Batch) AddRowWithin(place int, row *Row, hours []schema.HourSpan, from, to schema.UnixMilli) {
	whole := Run{Start: row.Start, Hour: row.Hour, Flags: row.Flags, Type: row.Type, Value: Plain(b.copyOf(row.Values), 1, row.Form)}
	shared := b.timesOf(row)
	if whole.Details = shared.counted; row.Flags&schema.Delta != 0 || row.Type.IsDistribution() {
		whole.Details = &b.details.take(1)[0]
		if *whole.Details = b.detailsOf(row); shared.counted != nil {
			whole.Counts = shared.counted.Counts
		}
	}
	first := 0
	for _, end := range shared.ends {
		whole.Offsets, whole.Skip, first = shared.times[first:end], int32(first), end
		for _, span := range hours {
			b.add(place, &whole, max(from, span.From()), min(to, span.To()))
		}
	}
}

func (b *Batch) copyOf(numbers []int64) []int64 {
	copied := b.numbers.take(len(numbers))
	copy(copied, numbers)
	return copied
}

func (b *Batch) widened(numbers []int32) Lane {
	wide := b.numbers.take(len(numbers))
	for i, n := range numbers {
		wide[i] = int64(n)
	}
	return Plain(wide, 1, 0)
}

func (b *Batch) bitsOf(floats []float64) []int64 {
	bits := b.numbers.take(len(floats))
	for i, f := range floats {
		bits[i] = floatBits(f)
	}
	return bits
}

func (b *Batch) appendDeltaLanes(dst []Lane, row *Row) []Lane {
	return append(dst, b.widened(row.Nanos), Plain(b.copyOf(row.Spans), 1, 0))
}

func (b *Batch) detailsOf(row *Row) Details {
	const mostFixedLanes = deltaLanes + 3 + exponentialParts
	var d Details
	if !row.Type.IsDistribution() {
		d.Lanes = b.appendDeltaLanes(b.lanes.take(deltaLanes)[:0], row)
		return d
	}
	d.Lanes = b.lanes.take(mostFixedLanes + len(row.Bounds))[:0]
	if last := len(b.runs) - 1; last >= 0 && b.runs[last].Details != nil && slices.Equal(b.runs[last].Bounds, row.Bounds) {
		d.Bounds = b.runs[last].Bounds
	} else {
		d.Bounds = slices.Clone(row.Bounds)
	}
	if row.Flags&schema.Delta != 0 {
		d.Lanes = b.appendDeltaLanes(d.Lanes, row)
	}
	for i, field := range [...][]float64{row.Sums, row.Mins, row.Maxes} {
		if row.Flags&(schema.HasSum<<i) != 0 {
			d.Lanes = append(d.Lanes, Plain(b.bitsOf(field), 1, schema.FloatBits))
		}
	}
	interleaved := func(numbers []int64, width int, form schema.Form) {
		for i := range width {
			d.Lanes = append(d.Lanes, Plain(numbers[i:], width, form))
		}
	}
	switch width := len(row.Bounds) + 1; {
	case row.Type == schema.ExponentialHistogram:
		for _, column := range [...][]int32{row.Scales, row.NegativeOffsets, row.NegativeWidths, row.PositiveOffsets, row.Widths} {
			d.Lanes = append(d.Lanes, b.widened(column))
		}
		d.Lanes = append(d.Lanes, Plain(b.copyOf(row.Buckets), 1, 0))
	case row.Type == schema.Summary:
		interleaved(b.bitsOf(row.Quantiles), len(row.Bounds), schema.FloatBits)
	case row.Type == schema.Histogram && len(row.Buckets) == width*len(row.Times):
		// Without bounds a point may have no bucket either, and its count says all.
		cumulative := b.numbers.take(len(row.Buckets))
		for at := 0; at < len(cumulative); at += width {
			var total int64
			for i, count := range row.Buckets[at : at+width] {
				total += count
				cumulative[at+i] = total
			}
		}
		interleaved(cumulative, width, 0)
	}
	return d
}
