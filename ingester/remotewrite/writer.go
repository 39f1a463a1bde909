// Package remotewrite turns samples in Prometheus's model into buffer entries:
// those of a remote-write request, from its bytes, and those of an appender.
//
// Labels come sorted and as text, so a series' canonical sets cost one copy and
// one hash. That is less than a look-up in a cache of series, so nothing
// outlives an entry, and the cost does not grow with the number of series.
package remotewrite

import (
	"bytes"
	"math"

	"github.com/prometheus/prometheus/model/value"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Written counts what is in an entry.
type Written struct{ Samples, Histograms, Exemplars int64 }

// Points counts the samples of both kinds.
func (w Written) Points() int64 { return w.Samples + w.Histograms }

// writer builds one entry at a time, reusing its memory. Its errors are
// rejections, which leave the entry as it was, or accept.ErrTooLarge.
type writer struct {
	builder entry.Builder
	target  accept.Target
	now     schema.UnixMilli
	written Written
	// buckets counts those of all histograms, which a few bytes can make many.
	buckets int
	// work counts the bytes of text that were hashed, which symbols can make many.
	work int

	// The numbers of what the entry already names.
	sets     map[schema.SetID]uint32
	metrics  map[schema.MetricID]uint32
	families map[xxh3.Uint128]struct{}

	series series
	// Neighbouring series often share their resource and their metric.
	lastResource   schema.Set
	lastTarget     []schema.Attribute // points into lastResource
	resourceNumber uint32
	hasResource    bool
	lastMetric     schema.Descriptor
	metricNumber   uint32

	record         entry.Record
	shape          shape
	scratch        []byte
	exemplarLabels labelList
	exemplarSet    schema.Set
}

func (w *writer) begin(target accept.Target, now schema.UnixMilli) {
	if w.sets == nil {
		w.sets, w.metrics, w.families = map[schema.SetID]uint32{}, map[schema.MetricID]uint32{}, map[xxh3.Uint128]struct{}{}
	}
	clear(w.sets)
	clear(w.metrics)
	clear(w.families)
	w.builder.Reset(target.Project, target.Generation)
	w.target, w.now, w.written, w.buckets, w.work = target, now, Written{}, 0, 0
	w.hasResource, w.lastTarget, w.lastMetric = false, w.lastTarget[:0], w.lastMetric[:0]
}

// outsized reports whether the writer holds more memory than is worth keeping.
func (w *writer) outsized() bool {
	return max(w.builder.Size(), cap(w.scratch), cap(w.exemplarSet), cap(w.lastResource)) > accept.KeptBytes
}

// nanos saturates, so that a wild time is still outside the target.
func nanos(millis int64) schema.UnixNano {
	const limit = math.MaxInt64 / schema.NanosPerMilli
	return schema.UnixMilli(min(max(millis, -limit), limit)).Nano()
}

// addFloat adds a sample of the current series.
func (w *writer) addFloat(start, time int64, v float64) error {
	w.record.Flags, w.record.Value = schema.Float, bits(v)
	if value.IsStaleNaN(v) {
		w.record.Flags, w.record.Value = schema.Stale, 0
	}
	return w.addRecord(floatType(w.series.name), start, time, &w.written.Samples)
}

// floatType goes by the name alone, so that a series is the same whatever metadata comes with it.
func floatType(name []byte) schema.MetricType {
	if schema.IsCounterName(string(suffix(name))) {
		return schema.Counter
	}
	return schema.Gauge
}

// suffix returns a name from its last underscore on.
func suffix(name []byte) []byte {
	if at := bytes.LastIndexByte(name, '_'); at >= 0 {
		return name[at:]
	}
	return nil
}

// addRecord completes a record that has its value, and counts it.
func (w *writer) addRecord(kind schema.MetricType, start, time int64, count *int64) (err error) {
	r := &w.record
	if r.Start, r.Time = nanos(start), nanos(time); !w.target.Holds(r.Time) {
		return w.target.RejectTime(r.Time, "milliseconds")
	}
	if r.Start != 0 && r.Start >= r.Time {
		r.Flags |= schema.Baseline
	}
	if r.Metric, err = w.number(kind); err != nil {
		return err
	}
	r.Resource, r.Attributes = w.series.resource, w.series.attributes
	w.builder.Add(r)
	*count++
	return w.checkSize()
}

// maxWork allows for labels that repeat, and so are in the entry only once.
const maxWork = 16 * accept.MaxEntryBytes

func (w *writer) checkSize() error {
	if w.builder.Size()+4*w.buckets > accept.MaxEntryBytes || w.work > maxWork {
		return accept.ErrTooLarge
	}
	return nil
}
