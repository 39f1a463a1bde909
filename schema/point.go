package schema

// Flags describe a point. They are stored, and all points of a row share them.
type Flags uint8

// The flags of a point.
const (
	// Delta marks a value that is a change since the point's start.
	Delta Flags = 1 << iota
	// Stale is OTLP's NoRecordedValue: the point has no value and ends its series.
	Stale
	// Baseline marks a cumulative point whose start is set but is not before
	// its time. Stored times are too coarse to tell that afterwards.
	Baseline
	// HasSum, HasMin and HasMax tell which fields of a distribution were sent.
	HasSum
	HasMin
	HasMax
	// Float marks a Value that holds the bits of a float64. So then do a distribution's Buckets.
	Float
	// GaugeHistogram marks a verbatim histogram whose counts may fall with no reset.
	GaugeHistogram
)

// Revisable is the pair of flags that marks a point of an aggregate. Its start is its revision: of a series'
// points of one time only that with the latest start counts, and it counts as none if it is Stale.
const Revisable = Delta | Baseline

// OwnIncrement is the flags of which either makes a point count as it is, and not by its rise.
const OwnIncrement = Delta | GaugeHistogram

// Number returns what the Value of a point or an exemplar with these flags stands for, or one of its Buckets.
func (f Flags) Number(stored int64) float64 {
	if f&Float != 0 {
		return FloatBits.Float(stored)
	}
	return float64(stored)
}

// Point is one measurement of a series.
type Point struct {
	Time UnixNano
	// Start is 0 if unset, and always for an OTLP gauge.
	Start UnixNano
	Flags Flags
	// Value is the number or, for a distribution, the count of observations.
	Value int64
}

// Distribution is the rest of a point of a histogram or a summary.
type Distribution struct {
	Sum, Min, Max float64
	// Bounds holds a histogram's upper bounds, an exponential histogram's zero
	// threshold, or the levels of a summary's quantiles.
	Bounds []float64
	// Buckets holds a histogram's counts, which are not cumulative. For an
	// exponential histogram it is the zero count, then the negative buckets,
	// then the positive ones.
	Buckets []int64
	// Quantiles holds a summary's values, one for each level.
	Quantiles []float64
	// Scale and the spans place the buckets of an exponential histogram.
	Scale              int32
	Negative, Positive Span
}

// CopyFrom puts another's buckets and quantiles in its own memory, and shares its bounds.
func (d *Distribution) CopyFrom(other *Distribution) {
	buckets, quantiles := append(d.Buckets[:0], other.Buckets...), append(d.Quantiles[:0], other.Quantiles...)
	*d = *other
	d.Buckets, d.Quantiles = buckets, quantiles
}

// CustomBuckets is the Scale of a verbatim exponential histogram whose Bounds
// are upper bounds. After a zero count of 0 it has a positive bucket for each
// and one for +Inf, at an offset of -1.
const CustomBuckets = -53

// Span is a run of exponential buckets.
type Span struct{ Offset, Width int32 }

// Exemplar is one observation behind a point.
type Exemplar struct {
	Time UnixNano
	// Flags is Float or nothing.
	Flags      Flags
	Value      int64
	TraceID    [16]byte
	SpanID     [8]byte
	Attributes Set
}

// Traits tell what kinds of points a series has on a day, so that a query
// pays only for the kinds that it will meet. They are stored.
type Traits uint8

// The traits of a series.
const (
	HasDeltas Traits = 1 << iota
	HasFloats
	// HasWideIntegers marks integers that a float64 cannot hold exactly.
	HasWideIntegers
	HasGaugeHistograms
)

// MaxExactInteger is the size up to which every integer is also a float64.
const MaxExactInteger = 1 << 53
