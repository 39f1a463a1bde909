package otlp

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// stored is a point with everything that it refers to spelled out.
type stored struct {
	Resource, Attributes, Metadata map[string]string
	Type                           schema.MetricType
	Name, Unit, Description        string
	Point                          schema.Point
	Distribution                   storedDistribution
	Exemplars                      []storedExemplar
}

// storedDistribution holds floats as bits, so that NaN and -0 compare exactly.
type storedDistribution struct {
	Sum, Min, Max              uint64
	Bounds, Buckets, Quantiles []uint64
	Scale                      int32
	Negative, Positive         schema.Span
}

type storedExemplar struct {
	Point      schema.Point
	TraceID    [16]byte
	SpanID     [8]byte
	Attributes map[string]string
}

func floatBits(floats ...float64) (bits []uint64) {
	for _, f := range floats {
		bits = append(bits, math.Float64bits(f))
	}
	return bits
}

// oracle works out from pdata's decoding what the walker should make of a
// request. The limits that only a large request can reach have their own tests.
type oracle struct {
	accepted []stored
	rejected int64
}

// candidate is a point, and whether anything so far speaks against it.
type candidate struct {
	stored
	bad bool
}

func (c *candidate) require(ok bool) { c.bad = c.bad || !ok }

func (c *candidate) text(s string, limit int) string {
	c.require(len(s) <= limit && utf8.ValidString(s))
	return s
}

func (c *candidate) set(attributes pcommon.Map) map[string]string {
	c.require(attributes.Len() <= accept.MaxAttributes)
	set := map[string]string{}
	for key, value := range attributes.All() {
		c.prepare(value, 0)
		if set[c.text(key, accept.MaxNameBytes)] = c.text(value.AsString(), accept.MaxValueBytes); set[key] == "" {
			delete(set, key)
		}
	}
	return set
}

// prepare checks a value, and makes the two changes to nested ones by which the
// walker's text differs from pdata's:
//   - NaN and infinities become strings. pdata gives "" for the whole value,
//     which would drop the attribute and merge distinct series.
//   - Invalid UTF-8 rejects the point. pdata replaces it, with the same effect.
func (c *candidate) prepare(v pcommon.Value, depth int) {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		c.text(v.Str(), accept.MaxValueBytes)
	case pcommon.ValueTypeDouble:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			v.SetStr(v.AsString())
		}
	case pcommon.ValueTypeSlice:
		c.require(depth < accept.MaxNesting)
		for _, element := range v.Slice().All() {
			c.prepare(element, depth+1)
		}
	case pcommon.ValueTypeMap:
		c.require(depth < accept.MaxNesting && v.Map().Len() <= accept.MaxAttributes)
		for key, element := range v.Map().All() {
			c.text(key, accept.MaxValueBytes)
			c.prepare(element, depth+1)
		}
	}
}

func (o *oracle) request(metrics pmetric.Metrics) {
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, m := range scope.Metrics().All() {
				var c candidate
				c.Resource, c.Metadata = c.set(resource.Resource().Attributes()), c.set(m.Metadata())
				c.Name, c.Unit = c.text(m.Name(), accept.MaxNameBytes), c.text(m.Unit(), accept.MaxNameBytes)
				c.Description = c.text(m.Description(), accept.MaxValueBytes)
				c.require(c.Name != "")
				o.metric(c, c.text(scope.Scope().Name(), accept.MaxNameBytes), m)
			}
		}
	}
}

func (c *candidate) temporality(kind schema.MetricType, t pmetric.AggregationTemporality) {
	if c.Type = kind; t == pmetric.AggregationTemporalityDelta {
		c.Point.Flags = schema.Delta
	} else {
		c.require(t == pmetric.AggregationTemporalityCumulative)
	}
}

func (o *oracle) metric(c candidate, scope string, m pmetric.Metric) {
	c.text(scope, accept.MaxNameBytes)
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		c.Type = schema.Gauge
		addPoints(o, c, scope, m.Gauge().DataPoints(), (*candidate).number)
	case pmetric.MetricTypeSum:
		if c.temporality(schema.UpDownCounter, m.Sum().AggregationTemporality()); m.Sum().IsMonotonic() {
			c.Type = schema.Counter
		}
		addPoints(o, c, scope, m.Sum().DataPoints(), (*candidate).number)
	case pmetric.MetricTypeHistogram:
		c.temporality(schema.Histogram, m.Histogram().AggregationTemporality())
		addPoints(o, c, scope, m.Histogram().DataPoints(), (*candidate).histogram)
	case pmetric.MetricTypeExponentialHistogram:
		c.temporality(schema.ExponentialHistogram, m.ExponentialHistogram().AggregationTemporality())
		addPoints(o, c, scope, m.ExponentialHistogram().DataPoints(), (*candidate).exponential)
	case pmetric.MetricTypeSummary:
		c.Type = schema.Summary
		addPoints(o, c, scope, m.Summary().DataPoints(), (*candidate).summary)
	}
}

type anyPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

type pointSlice[P any] interface {
	Len() int
	At(int) P
}

func nanos(t pcommon.Timestamp) schema.UnixNano { return schema.UnixNano(min(t, math.MaxInt64)) }

func inWindow(t schema.UnixNano) bool { return t >= target.Earliest && t <= target.Latest }

func addPoints[P anyPoint](o *oracle, ofMetric candidate, scope string, points pointSlice[P], value func(*candidate, P)) {
	for i := range points.Len() {
		c, p := ofMetric, points.At(i)
		if c.Attributes = c.set(p.Attributes()); scope != "" {
			c.Attributes["otel_scope_name"] = scope
		}
		if c.Point.Time = nanos(p.Timestamp()); c.Type != schema.Gauge {
			c.Point.Start = nanos(p.StartTimestamp())
		}
		c.require(inWindow(c.Point.Time))
		if c.Point.Flags&schema.Delta == 0 && c.Point.Start >= c.Point.Time {
			c.Point.Flags |= schema.Baseline
		}
		if p.Flags().NoRecordedValue() {
			c.Point.Flags |= schema.Stale
		} else {
			value(&c, p)
		}
		if with, ok := any(p).(interface{ Exemplars() pmetric.ExemplarSlice }); ok {
			c.exemplars(with.Exemplars())
		}
		if c.bad {
			o.rejected++
		} else {
			o.accepted = append(o.accepted, c.stored)
		}
	}
}

func (c *candidate) scalar(isInt, isDouble bool, i int64, f float64) {
	c.require(isInt || isDouble)
	if c.Point.Value = i; isDouble {
		c.Point.Flags |= schema.Float
		c.Point.Value = int64(math.Float64bits(f))
	}
}

func (c *candidate) number(p pmetric.NumberDataPoint) {
	c.scalar(p.ValueType() == pmetric.NumberDataPointValueTypeInt, p.ValueType() == pmetric.NumberDataPointValueTypeDouble, p.IntValue(), p.DoubleValue())
}

func (c *candidate) exemplars(all pmetric.ExemplarSlice) {
	for _, e := range all.All() {
		var own candidate
		own.scalar(e.ValueType() == pmetric.ExemplarValueTypeInt, e.ValueType() == pmetric.ExemplarValueTypeDouble, e.IntValue(), e.DoubleValue())
		own.Point.Time = cmp.Or(nanos(e.Timestamp()), c.Point.Time)
		if attributes := own.set(e.FilteredAttributes()); !own.bad && inWindow(own.Point.Time) {
			c.Exemplars = append(c.Exemplars, storedExemplar{own.Point, e.TraceID(), e.SpanID(), attributes})
		}
	}
}

func (c *candidate) counts(total uint64, buckets ...uint64) {
	c.Point.Value, c.Distribution.Buckets = int64(total), append([]uint64(nil), buckets...)
	c.require(slices.Max(append(buckets, total)) <= math.MaxInt64)
}

func (c *candidate) optional(has bool, flag schema.Flags, f float64) uint64 {
	if !has {
		return 0
	}
	c.Point.Flags |= flag
	return math.Float64bits(f)
}

func (c *candidate) statistics(p interface {
	HasSum() bool
	HasMin() bool
	HasMax() bool
	Sum() float64
	Min() float64
	Max() float64
}) {
	c.Distribution.Sum = c.optional(p.HasSum(), schema.HasSum, p.Sum())
	c.Distribution.Min = c.optional(p.HasMin(), schema.HasMin, p.Min())
	c.Distribution.Max = c.optional(p.HasMax(), schema.HasMax, p.Max())
}

func (c *candidate) histogram(p pmetric.HistogramDataPoint) {
	bounds, counts := p.ExplicitBounds().AsRaw(), p.BucketCounts().AsRaw()
	c.statistics(p)
	c.counts(p.Count(), counts...)
	c.Distribution.Bounds = floatBits(bounds...)
	c.require(len(counts) == len(bounds)+1 || len(counts) == 0 && len(bounds) == 0)
	c.require(!slices.ContainsFunc(bounds, math.IsNaN) && slices.IsSorted(bounds) && len(slices.Compact(bounds)) == len(bounds))
}

func (c *candidate) span(b pmetric.ExponentialHistogramDataPointBuckets) schema.Span {
	c.require(int(b.Offset())+b.BucketCounts().Len() <= math.MaxInt32)
	return schema.Span{Offset: b.Offset(), Width: int32(b.BucketCounts().Len())}
}

func (c *candidate) exponential(p pmetric.ExponentialHistogramDataPoint) {
	c.statistics(p)
	c.counts(p.Count(), slices.Concat([]uint64{p.ZeroCount()}, p.Negative().BucketCounts().AsRaw(), p.Positive().BucketCounts().AsRaw())...)
	c.Distribution.Bounds, c.Distribution.Scale = floatBits(p.ZeroThreshold()), p.Scale()
	c.Distribution.Negative, c.Distribution.Positive = c.span(p.Negative()), c.span(p.Positive())
	c.require(p.Scale() >= -10 && p.Scale() <= 20 && p.ZeroThreshold() >= 0)
}

func (c *candidate) summary(p pmetric.SummaryDataPoint) {
	d := &c.Distribution
	c.counts(p.Count())
	d.Sum = c.optional(true, schema.HasSum, p.Sum())
	for _, q := range p.QuantileValues().All() {
		c.require(q.Quantile() >= 0 && q.Quantile() <= 1)
		d.Bounds, d.Quantiles = append(d.Bounds, math.Float64bits(q.Quantile())), append(d.Quantiles, math.Float64bits(q.Value()))
	}
}
