package remotewrite

import (
	"math"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	errTooManyBuckets = accept.Reject("a histogram has more than %d buckets, with the empty ones between its first and last: use a lower schema",
		accept.MaxBuckets)
	errWideIndex = accept.Reject("a histogram's bucket indexes do not fit in 32 bits")
	errWideCount = accept.Reject("a histogram has a count of 2^63 or more")
)

// shape is a histogram of either kind, with its counts as they are stored.
type shape struct {
	hint               histogram.CounterResetHint
	scale              int32
	count, zeroCount   int64
	sum, zeroThreshold float64
	customValues       []float64
	// The negative side is first.
	spans  [2][]histogram.Span
	counts [2][]int64
}

// addHistogram adds a sample of the current series, which is fh unless that is nil. It changes neither.
func (w *writer) addHistogram(start, time int64, h *histogram.Histogram, fh *histogram.FloatHistogram) error {
	r, s := &w.record, &w.shape
	r.Distribution = schema.Distribution{Bounds: r.Distribution.Bounds[:0], Buckets: r.Distribution.Buckets[:0]}
	w.series.hasHistograms = true
	var err error
	switch {
	case fh != nil && value.IsStaleNaN(fh.Sum), fh == nil && value.IsStaleNaN(h.Sum):
		r.Flags, r.Value = schema.Stale, 0
		return w.addRecord(schema.ExponentialHistogram, start, time, &w.written.Histograms)
	case fh != nil:
		r.Flags, err = schema.HasSum|schema.Float, s.fromFloats(fh)
	default:
		r.Flags, err = schema.HasSum, s.fromIntegers(h)
	}
	if err != nil {
		return accept.Reject("a histogram is not valid: %v", err)
	}
	if r.Value = s.count; s.hint == histogram.GaugeType {
		r.Flags |= schema.GaugeHistogram
	}
	err = s.spread(&r.Distribution)
	if w.buckets += len(r.Distribution.Buckets); err != nil {
		return err
	}
	return w.addRecord(schema.ExponentialHistogram, start, time, &w.written.Histograms)
}

// tooFine reports whether a schema is one that Prometheus takes by merging buckets.
func tooFine(scale int32) bool {
	return scale > histogram.ExponentialSchemaMax && scale <= histogram.ExponentialSchemaMaxReserved
}

func (s *shape) fromIntegers(h *histogram.Histogram) error {
	if tooFine(h.Schema) {
		h = h.Copy()
		if err := h.ReduceResolution(histogram.ExponentialSchemaMax); err != nil {
			return err
		}
	}
	if err := h.Validate(); err != nil {
		return err
	}
	if max(h.Count, h.ZeroCount) > math.MaxInt64 {
		return errWideCount
	}
	*s = shape{h.CounterResetHint, h.Schema, int64(h.Count), int64(h.ZeroCount), h.Sum, h.ZeroThreshold, h.CustomValues,
		[2][]histogram.Span{h.NegativeSpans, h.PositiveSpans}, [2][]int64{s.counts[0][:0], s.counts[1][:0]}}
	for side, deltas := range [...][]int64{h.NegativeBuckets, h.PositiveBuckets} {
		var count int64
		for _, delta := range deltas {
			count += delta
			s.counts[side] = append(s.counts[side], count)
		}
	}
	return nil
}

func (s *shape) fromFloats(h *histogram.FloatHistogram) error {
	if tooFine(h.Schema) {
		h = h.Copy()
		if err := h.ReduceResolution(histogram.ExponentialSchemaMax); err != nil {
			return err
		}
	}
	if err := h.Validate(); err != nil {
		return err
	}
	*s = shape{h.CounterResetHint, h.Schema, bits(h.Count), bits(h.ZeroCount), h.Sum, h.ZeroThreshold, h.CustomValues,
		[2][]histogram.Span{h.NegativeSpans, h.PositiveSpans}, [2][]int64{s.counts[0][:0], s.counts[1][:0]}}
	for side, counts := range [...][]float64{h.NegativeBuckets, h.PositiveBuckets} {
		for _, count := range counts {
			s.counts[side] = append(s.counts[side], bits(count))
		}
	}
	return nil
}

func bits(f float64) int64 { return int64(math.Float64bits(f)) }

// spread fills in an empty distribution, with zeros between the spans.
func (s *shape) spread(d *schema.Distribution) error {
	d.Sum, d.Scale, d.Buckets = s.sum, s.scale, append(d.Buckets, s.zeroCount)
	if s.scale == schema.CustomBuckets {
		d.Bounds = append(d.Bounds, s.customValues...)
		return s.spreadSide(d, 1, &d.Positive, 0, int64(len(d.Bounds)))
	}
	d.Bounds = append(d.Bounds, s.zeroThreshold)
	for side, span := range [...]*schema.Span{&d.Negative, &d.Positive} {
		first, last := int64(math.MaxInt64), int64(math.MinInt64)
		s.eachFilled(side, func(index, _ int64) { first, last = min(first, index), index })
		if first > last {
			continue
		}
		if err := s.spreadSide(d, side, span, first, last); err != nil {
			return err
		}
	}
	return nil
}

// spreadSide appends the buckets from one of Prometheus's indexes to another.
func (s *shape) spreadSide(d *schema.Distribution, side int, span *schema.Span, first, last int64) error {
	at, width := int64(len(d.Buckets)), last-first+1
	switch {
	case at-1+width > accept.MaxBuckets:
		return errTooManyBuckets
	case first <= math.MinInt32 || last >= math.MaxInt32:
		return errWideIndex
	}
	// OTLP numbers a bucket by its lower bound, and Prometheus by its upper.
	*span = schema.Span{Offset: int32(first - 1), Width: int32(width)}
	d.Buckets = append(d.Buckets, make([]int64, width)...)
	s.eachFilled(side, func(index, count int64) { d.Buckets[at+index-first] = count })
	return nil
}

// eachFilled visits the buckets of a side that are not empty, in rising order.
func (s *shape) eachFilled(side int, visit func(index, count int64)) {
	var index int64
	counts := s.counts[side]
	for _, span := range s.spans[side] {
		index += int64(span.Offset)
		for _, count := range counts[:span.Length] {
			if count != 0 {
				visit(index, count)
			}
			index++
		}
		counts = counts[span.Length:]
	}
}
