// Package otlp turns an OTLP metrics request, as protobuf bytes, into a buffer
// entry in one pass, without building the messages.
package otlp

import (
	"cmp"
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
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

// Walker converts one request at a time, and gets faster as it sees more.
type Walker struct {
	builder entry.Builder
	cache   *cache
	target  accept.Target
	faults  accept.Faults

	resource     resource
	scope        scope
	metric       metric
	record       entry.Record
	descriptor   schema.Descriptor
	metadata     schema.Set
	exemplarSets schema.Set
	signBuckets  [2][]int64
}

// deferred is the state of a resource or a metric, which is checked and gets
// its number at its first good point. One without any costs no memory.
type deferred struct {
	numbered bool
	// fault rejects all its points.
	fault error
}

// resource is the resource whose points are being read.
type resource struct {
	deferred
	attributes []byte
}

// metric is the metric whose points are being read.
type metric struct {
	deferred
	name, unit, description, metadata []byte
	kind                              schema.MetricType
	temporality                       schema.Flags
}

// NewWalker returns a walker with an empty cache.
func NewWalker() *Walker {
	w := &Walker{}
	w.cache = newCache(&w.builder)
	return w
}

// Walk appends a request's entry to dst. An error means that its bytes are
// broken or that it is too large; bad points are only counted. It keeps no
// reference to the request.
func (w *Walker) Walk(dst, request []byte, target accept.Target) ([]byte, accept.Result, error) {
	w.target, w.faults = target, accept.Faults{}
	w.builder.Reset(target.Project, target.Generation)
	defer w.release(len(request))
	f := fields{message: request}
	for f.next() {
		if f.tag != requestResourceMetrics {
			f.refuseMistyped(requestResourceMetrics)
		} else if err := w.walkResource(f.bytes); err != nil {
			return dst, accept.Result{}, err
		}
	}
	if f.err != nil {
		return dst, accept.Result{}, f.err
	}
	dst, header := w.builder.Finish(dst)
	return dst, accept.Result{Header: header, Rejected: w.faults.Points, Reason: w.faults.String()}, nil
}

func (w *Walker) release(requestBytes int) {
	w.cache.endEntry()
	w.resource, w.scope, w.metric = resource{}, scope{}, metric{}
	w.cache.reader.release()
	if max(requestBytes, w.builder.Size()) > accept.KeptBytes {
		*w = Walker{cache: w.cache}
		w.cache.reader, w.cache.scratch = setReader{}, nil
	}
}

func (w *Walker) walkResource(message []byte) error {
	var whole merged
	scopesTag := resourceMetricsOldScopes
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case resourceMetricsResource:
			whole.add(f.bytes)
		case resourceMetricsScopes:
			scopesTag = resourceMetricsScopes
		default:
			f.refuseMistyped(resourceMetricsResource, resourceMetricsScopes)
		}
	}
	var attributes extent
	r := fields{message: whole.message}
	for r.next() {
		if r.tag == resourceAttribute {
			attributes.cover(&r)
		}
	}
	if err := cmp.Or(f.err, r.err); err != nil {
		return err
	}
	w.resource = resource{attributes: attributes.of(whole.message)}
	for f = (fields{message: message}); f.next(); {
		if f.tag == scopesTag {
			if err := w.walkScope(f.bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Walker) walkScope(message []byte) error {
	var name []byte
	f := fields{message: message}
	for f.next() {
		if f.tag != scopeMetricsScope {
			f.refuseMistyped(scopeMetricsScope, scopeMetricsMetrics)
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
	w.scope = w.cache.scope(name)
	fault := accept.CheckText("its scope's name", name, accept.MaxNameBytes)
	for f = (fields{message: message}); f.next(); {
		if f.tag == scopeMetricsMetrics {
			if err := w.walkMetric(f.bytes, fault); err != nil {
				return err
			}
		}
	}
	return nil
}

// walkMetric rejects every point if it is given a fault.
func (w *Walker) walkMetric(message []byte, fault error) error {
	var (
		data     []byte
		dataTag  tag
		metadata extent
	)
	m := &w.metric
	*m = metric{}
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case metricName:
			m.name = f.bytes
		case metricDescription:
			m.description = f.bytes
		case metricUnit:
			m.unit = f.bytes
		case metricGauge, metricSum, metricHistogram, metricExponentialHistogram, metricSummary:
			dataTag, data = f.tag, f.bytes
		case metricMetadata:
			metadata.cover(&f)
		default:
			f.refuseMistyped(metricName, metricDescription, metricUnit, metricMetadata,
				metricGauge, metricSum, metricHistogram, metricExponentialHistogram, metricSummary)
		}
	}
	if f.err != nil || len(data) == 0 {
		return f.err
	}
	err := w.readKind(dataTag, data)
	if err != nil && !accept.IsRejection(err) {
		return err
	}
	m.metadata, m.fault = metadata.of(message), cmp.Or(fault, err)
	return w.walkPoints(data)
}

// readKind finds the metric's type and temporality, which follow its points on the wire.
func (w *Walker) readKind(dataTag tag, data []byte) error {
	m := &w.metric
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
		return accept.Reject("its aggregation temporality is %d, and must be 1 (delta) or 2 (cumulative)", temporality)
	}
	return f.err
}

func (w *Walker) numberResource() (err error) {
	unnamed := w.cache.scope(nil)
	w.record.Resource, err = w.cache.set(&unnamed, w.resource.attributes)
	return accept.Within("its resource: %v", err)
}

// numberMetric puts the current metric and its resource in the entry.
func (w *Walker) numberMetric() (err error) {
	if !w.resource.numbered {
		w.resource.numbered, w.resource.fault = true, w.numberResource()
	}
	if w.resource.fault != nil {
		return w.resource.fault
	}
	m := &w.metric
	if w.metadata = w.metadata[:0]; len(m.metadata) > 0 {
		if w.metadata, err = w.cache.reader.appendSet(w.metadata, m.metadata, nil); err != nil {
			return accept.Within("its metadata: %v", err)
		}
	}
	w.descriptor = schema.AppendDescriptor(w.descriptor[:0], m.kind, m.name, m.unit, m.description, w.metadata)
	w.record.Metric, err = w.cache.metric(w.descriptor, func() error {
		if len(m.name) == 0 {
			return accept.Reject("it has no name")
		}
		return cmp.Or(accept.CheckText("its name", m.name, accept.MaxNameBytes), accept.CheckText("its unit", m.unit, accept.MaxNameBytes),
			accept.CheckText("its description", m.description, accept.MaxValueBytes))
	})
	return err
}

func (w *Walker) walkPoints(data []byte) error {
	f := fields{message: data}
	for f.next() {
		if f.tag != dataPoint {
			continue
		}
		err := w.metric.fault
		if err == nil {
			err = w.readPoint(f.bytes)
		}
		switch {
		case err == nil:
			w.builder.Add(&w.record)
		case accept.IsRejection(err):
			w.faults.RejectPoint(w.metric.name, err)
		default:
			return fmt.Errorf("a point of metric %.100q: %w", w.metric.name, err)
		}
		if w.builder.Size() > accept.MaxEntryBytes {
			return accept.ErrTooLarge
		}
	}
	return f.err
}
