// Package otlp turns an OTLP metrics request, as protobuf bytes, into a buffer
// entry in one pass, without building the messages.
package otlp

import (
	"cmp"
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Fields of the messages from the request down to a metric's data.
const (
	requestResourceMetrics = 1*field | asBytes

	resourceMetricsResource = 1*field | asBytes
	resourceMetricsScopes   = 2*field | asBytes
	// Senders from before OTLP 0.19 use this number for the same message.
	resourceMetricsOldScopes = 1000*field | asBytes
	resourceAttribute        = 1*field | asBytes

	scopeMetricsScope   = 1*field | asBytes
	scopeMetricsMetrics = 2*field | asBytes
	scopeName           = 1*field | asBytes

	metricName                 = 1*field | asBytes
	metricDescription          = 2*field | asBytes
	metricUnit                 = 3*field | asBytes
	metricGauge                = 5*field | asBytes
	metricSum                  = 7*field | asBytes
	metricHistogram            = 9*field | asBytes
	metricExponentialHistogram = 10*field | asBytes
	metricSummary              = 11*field | asBytes
	metricMetadata             = 12*field | asBytes

	dataPoint       = 1*field | asBytes
	dataTemporality = 2*field | asVarint
	dataMonotonic   = 3*field | asVarint

	temporalityDelta      = 1
	temporalityCumulative = 2
)

// Target says whose a request is, and what times its points may have.
type Target struct {
	Project          schema.Project
	Generation       uint32
	Earliest, Latest schema.UnixNano
}

// Result is what a request came to.
type Result struct {
	Header entry.Header
	// Rejected counts the points that are not in the entry.
	Rejected int64
	// Reason tells why, and of any exemplars that were left out.
	Reason string
}

// Walker converts one request at a time, and gets faster as it sees more.
type Walker struct {
	builder entry.Builder
	cache   *cache
	target  Target
	faults  faults

	metric       metric
	record       entry.Record
	descriptor   schema.Descriptor
	metadata     schema.Set
	exemplarSets schema.Set
	signBuckets  [2][]int64
}

// metric is the metric whose points are being read.
type metric struct {
	name        []byte
	kind        schema.MetricType
	temporality schema.Flags
	scope       scope
}

// NewWalker returns a walker with an empty cache.
func NewWalker() *Walker {
	w := &Walker{}
	w.cache = newCache(&w.builder)
	return w
}

// Walk appends a request's entry to dst. An error means that its bytes are
// broken or that it is too large; bad points are only counted.
func (w *Walker) Walk(dst, request []byte, target Target) ([]byte, Result, error) {
	w.target, w.faults = target, faults{}
	w.builder.Reset(target.Project, target.Generation)
	w.cache.beginEntry()
	f := fields{message: request}
	for f.next() {
		if f.tag == requestResourceMetrics {
			if err := w.walkResource(f.bytes); err != nil {
				return dst, Result{}, err
			}
		}
	}
	if f.err != nil {
		return dst, Result{}, f.err
	}
	dst, header := w.builder.Finish(dst)
	return dst, Result{Header: header, Rejected: w.faults.points, Reason: w.faults.String()}, nil
}

func (w *Walker) walkResource(message []byte) error {
	var resource merged
	scopesTag := resourceMetricsOldScopes
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case resourceMetricsResource:
			resource.add(f.bytes)
		case resourceMetricsScopes:
			scopesTag = resourceMetricsScopes
		}
	}
	var attributes extent
	r := fields{message: resource.message}
	for r.next() {
		if r.tag == resourceAttribute {
			attributes.cover(&r)
		}
	}
	if err := cmp.Or(f.err, r.err); err != nil {
		return err
	}
	var fault error
	if w.record.Resource, fault = w.cache.set(w.cache.scope(nil), attributes.of(resource.message)); fault != nil {
		if !isRejection(fault) {
			return fault
		}
		fault = reject("its resource: %v", fault)
	}
	for f = (fields{message: message}); f.next(); {
		if f.tag == scopesTag {
			if err := w.walkScope(f.bytes, fault); err != nil {
				return err
			}
		}
	}
	return nil
}

// walkScope and those below it reject every point if they are given a fault.
func (w *Walker) walkScope(message []byte, fault error) error {
	var name []byte
	f := fields{message: message}
	for f.next() {
		if f.tag != scopeMetricsScope {
			continue
		}
		s := fields{message: f.bytes}
		for s.next() {
			if s.tag == scopeName {
				name = s.bytes
			}
		}
		if s.err != nil {
			return s.err
		}
	}
	if f.err != nil {
		return f.err
	}
	if fault = cmp.Or(fault, checkText("its scope's name", name, MaxNameBytes)); fault == nil {
		w.metric.scope = w.cache.scope(name)
	}
	for f = (fields{message: message}); f.next(); {
		if f.tag == scopeMetricsMetrics {
			if err := w.walkMetric(f.bytes, fault); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Walker) walkMetric(message []byte, fault error) error {
	var (
		description, unit, data []byte
		dataTag                 tag
		metadata                extent
	)
	w.metric.name = nil
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case metricName:
			w.metric.name = f.bytes
		case metricDescription:
			description = f.bytes
		case metricUnit:
			unit = f.bytes
		case metricGauge, metricSum, metricHistogram, metricExponentialHistogram, metricSummary:
			dataTag, data = f.tag, f.bytes
		case metricMetadata:
			metadata.cover(&f)
		}
	}
	if f.err != nil || len(data) == 0 {
		return f.err
	}
	err := w.readKind(dataTag, data)
	if err == nil && fault == nil {
		err = w.describe(unit, description, metadata.of(message))
	}
	if err != nil && !isRejection(err) {
		return err
	}
	return w.walkPoints(data, cmp.Or(fault, err))
}

// readKind finds the metric's type and temporality, which follow its points on the wire.
func (w *Walker) readKind(dataTag tag, data []byte) error {
	m := &w.metric
	m.temporality = 0
	switch dataTag {
	case metricGauge:
		m.kind = schema.Gauge
		return nil
	case metricSummary:
		m.kind = schema.Summary
		return nil
	}
	var temporality int32
	var monotonic bool
	f := fields{message: data}
	for f.next() {
		switch f.tag {
		case dataTemporality:
			temporality = int32(f.number)
		case dataMonotonic:
			monotonic = f.number != 0
		}
	}
	switch {
	case dataTag == metricHistogram:
		m.kind = schema.Histogram
	case dataTag == metricExponentialHistogram:
		m.kind = schema.ExponentialHistogram
	case monotonic:
		m.kind = schema.Counter
	default:
		m.kind = schema.UpDownCounter
	}
	if temporality == temporalityDelta {
		m.temporality = schema.Delta
	} else if temporality != temporalityCumulative && f.err == nil {
		return reject("its aggregation temporality is %d, and must be 1 (delta) or 2 (cumulative)", temporality)
	}
	return f.err
}

func (w *Walker) describe(unit, description, metadata []byte) (err error) {
	name := w.metric.name
	if w.metadata = w.metadata[:0]; len(metadata) > 0 {
		if w.metadata, err = w.cache.reader.appendSet(w.metadata, metadata, nil); err != nil {
			return err
		}
	}
	w.descriptor = schema.AppendDescriptor(w.descriptor[:0], w.metric.kind, name, unit, description, w.metadata)
	w.record.Metric, err = w.cache.metric(w.descriptor, func() error {
		if len(name) == 0 {
			return reject("it has no name")
		}
		return cmp.Or(checkText("its name", name, MaxNameBytes), checkText("its unit", unit, MaxNameBytes),
			checkText("its description", description, MaxValueBytes))
	})
	return err
}

func (w *Walker) walkPoints(data []byte, fault error) error {
	f := fields{message: data}
	for f.next() {
		if f.tag != dataPoint {
			continue
		}
		err := fault
		if err == nil {
			err = w.readPoint(f.bytes)
		}
		switch {
		case err == nil:
			w.builder.Add(&w.record)
		case isRejection(err):
			w.faults.rejectPoint(w.metric.name, err)
		default:
			return fmt.Errorf("a point of metric %.100q: %w", w.metric.name, err)
		}
		if w.builder.Size() > MaxEntryBytes {
			return fmt.Errorf("its attributes and points come to more than %d MiB: send smaller batches", MaxEntryBytes>>20)
		}
	}
	return f.err
}
