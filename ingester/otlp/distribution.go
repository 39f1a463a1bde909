package otlp

import (
	"cmp"
	"math"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Fields of the points of histograms, exponential histograms and summaries.
const (
	distributionCount = 4*wire.Field | wire.AsFixed64
	distributionSum   = 5*wire.Field | wire.AsFixed64

	histogramCounts = 6 * wire.Field
	histogramBounds = 7 * wire.Field

	exponentialScale     = 6*wire.Field | wire.AsVarint
	exponentialZeroCount = 7*wire.Field | wire.AsFixed64
	exponentialPositive  = 8*wire.Field | wire.AsBytes
	exponentialNegative  = 9*wire.Field | wire.AsBytes
	exponentialThreshold = 14*wire.Field | wire.AsFixed64
	bucketsOffset        = 1*wire.Field | wire.AsVarint
	bucketsCounts        = 2 * wire.Field

	summaryQuantile = 6*wire.Field | wire.AsBytes
	quantileLevel   = 1*wire.Field | wire.AsFixed64
	quantileValue   = 2*wire.Field | wire.AsFixed64
)

// The scales that OpenTelemetry's SDKs may use.
const minScale, maxScale = -10, 20

// distributionTags holds the fields that these points share under different numbers.
var distributionTags = [...]struct{ attribute, exemplar, flags, min, max wire.Tag }{
	schema.Histogram:            {9*wire.Field | wire.AsBytes, 8*wire.Field | wire.AsBytes, 10*wire.Field | wire.AsVarint, 11*wire.Field | wire.AsFixed64, 12*wire.Field | wire.AsFixed64},
	schema.ExponentialHistogram: {1*wire.Field | wire.AsBytes, 11*wire.Field | wire.AsBytes, 10*wire.Field | wire.AsVarint, 12*wire.Field | wire.AsFixed64, 13*wire.Field | wire.AsFixed64},
	schema.Summary:              {attribute: 7*wire.Field | wire.AsBytes, flags: 8*wire.Field | wire.AsVarint},
}

func (w *Walker) readDistribution(message []byte, e *envelope) error {
	r, d := &w.record, &w.record.Distribution
	empty := schema.Distribution{Bounds: d.Bounds[:0], Buckets: d.Buckets[:0], Quantiles: d.Quantiles[:0]}
	*d = empty
	tags := &distributionTags[w.metric.kind]
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case tags.attribute:
			e.attributes.cover(&f)
		case pointStart:
			e.start = f.Number
		case pointTime:
			e.time = f.Number
		case distributionCount:
			r.Value = int64(f.Number)
		case distributionSum:
			d.Sum, r.Flags = f.Float(), r.Flags|schema.HasSum
		case tags.min:
			d.Min, r.Flags = f.Float(), r.Flags|schema.HasMin
		case tags.max:
			d.Max, r.Flags = f.Float(), r.Flags|schema.HasMax
		case tags.exemplar:
			e.exemplars.cover(&f)
		case tags.flags:
			e.flags = f.Number
		}
	}
	if f.Err != nil || e.stale() {
		*d = empty
		return f.Err
	}
	var err error
	switch w.metric.kind {
	case schema.Histogram:
		err = readExplicitBuckets(message, d)
	case schema.ExponentialHistogram:
		err = w.readExponentialBuckets(message, d)
	default:
		r.Flags |= schema.HasSum // A summary's sum is not optional, so 0 is not on the wire.
		err = readQuantiles(message, d)
	}
	if err != nil {
		return err
	}
	signs := r.Value
	for _, count := range d.Buckets {
		signs |= count
	}
	if signs < 0 {
		return accept.Reject("a point has a count of 2^63 or more")
	}
	return nil
}

func tooManyBuckets() error {
	return accept.Reject("a point has more than %d buckets or quantiles", accept.MaxBuckets)
}

func readExplicitBuckets(message []byte, d *schema.Distribution) (err error) {
	for f := (wire.Fields{Message: message}); f.Next(); {
		switch f.Tag {
		case histogramCounts | wire.AsBytes, histogramCounts | wire.AsFixed64:
			d.Buckets, err = appendFixed64s(d.Buckets, &f, func(n uint64) int64 { return int64(n) })
		case histogramBounds | wire.AsBytes, histogramBounds | wire.AsFixed64:
			d.Bounds, err = appendFixed64s(d.Bounds, &f, math.Float64frombits)
		}
		if err != nil {
			return err
		}
		if max(len(d.Buckets), len(d.Bounds)) > accept.MaxBuckets {
			return tooManyBuckets()
		}
	}
	if len(d.Buckets) != len(d.Bounds)+1 && len(d.Buckets)+len(d.Bounds) > 0 {
		return accept.Reject("a point has %d bucket counts for %d bounds, and needs one more count than bounds", len(d.Buckets), len(d.Bounds))
	}
	for i, bound := range d.Bounds {
		if math.IsNaN(bound) || i > 0 && bound <= d.Bounds[i-1] {
			return accept.Reject("a point's bounds do not rise: bound %d is %v", i, bound)
		}
	}
	return nil
}

func (w *Walker) readExponentialBuckets(message []byte, d *schema.Distribution) (err error) {
	negative, positive := &w.signBuckets[0], &w.signBuckets[1]
	*negative, *positive = (*negative)[:0], (*positive)[:0]
	var zeroCount int64
	var threshold float64
	for f := (wire.Fields{Message: message}); f.Next(); {
		switch f.Tag {
		case exponentialScale:
			d.Scale = f.Signed()
		case exponentialZeroCount:
			zeroCount = int64(f.Number)
		case exponentialThreshold:
			threshold = f.Float()
		case exponentialNegative:
			err = readSpan(f.Bytes, &d.Negative, negative)
		case exponentialPositive:
			err = readSpan(f.Bytes, &d.Positive, positive)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case len(*negative)+len(*positive) > accept.MaxBuckets:
		return tooManyBuckets()
	case d.Scale < minScale || d.Scale > maxScale:
		return accept.Reject("a point's scale is %d, and must be from %d to %d", d.Scale, minScale, maxScale)
	case d.Negative.Offset > math.MaxInt32-d.Negative.Width, d.Positive.Offset > math.MaxInt32-d.Positive.Width:
		return accept.Reject("a point's bucket indexes do not fit in 32 bits")
	case !(threshold >= 0):
		return accept.Reject("a point's zero threshold is %v, and must be 0 or more", threshold)
	}
	d.Bounds = append(d.Bounds, threshold)
	d.Buckets = append(append(append(d.Buckets, zeroCount), *negative...), *positive...)
	return nil
}

func readSpan(message []byte, span *schema.Span, counts *[]int64) (err error) {
	f := wire.Fields{Message: message}
	for err == nil && f.Next() {
		switch f.Tag {
		case bucketsOffset:
			span.Offset = f.Signed()
		case bucketsCounts | wire.AsBytes, bucketsCounts | wire.AsVarint:
			*counts, err = appendVarints(*counts, &f)
		}
		if len(*counts) > accept.MaxBuckets {
			return tooManyBuckets()
		}
	}
	span.Width = int32(len(*counts))
	return cmp.Or(err, f.Err)
}

func readQuantiles(message []byte, d *schema.Distribution) error {
	for f := (wire.Fields{Message: message}); f.Next(); {
		if f.Tag != summaryQuantile {
			continue
		}
		var level, value float64
		q := wire.Fields{Message: f.Bytes}
		for q.Next() {
			switch q.Tag {
			case quantileLevel:
				level = q.Float()
			case quantileValue:
				value = q.Float()
			}
		}
		switch {
		case q.Err != nil:
			return q.Err
		case len(d.Bounds) == accept.MaxBuckets:
			return tooManyBuckets()
		case !(level >= 0 && level <= 1):
			return accept.Reject("a point has quantile %v, which must be from 0 to 1", level)
		}
		d.Bounds, d.Quantiles = append(d.Bounds, level), append(d.Quantiles, value)
	}
	return nil
}
