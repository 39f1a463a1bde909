package remotewrite

import (
	"cmp"
	"encoding/hex"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// beginExemplar returns the list that takes its labels.
func (w *writer) beginExemplar() *labelList {
	w.exemplarLabels = labelList{labels: w.exemplarLabels.labels[:0]}
	return &w.exemplarLabels
}

// addExemplar adds it to the current series. Its labels stay as sent, trace
// ids too, since nothing makes those hexadecimal or of one length. One that is also fills the id.
func (w *writer) addExemplar(time int64, v float64) (err error) {
	s := entry.Stray{Exemplar: schema.Exemplar{Time: nanos(cmp.Or(time, int64(w.now))), Flags: schema.Float, Value: bits(v)}}
	if !w.target.Holds(s.Time) {
		return w.target.RejectTime(s.Time, "milliseconds")
	}
	list := &w.exemplarLabels
	list.sort()
	w.exemplarSet = append(w.exemplarSet[:0], w.setOf(list.labels)...)
	if err := cmp.Or(list.fault, checkLabels(list.labels)); err != nil {
		return err
	}
	s.TraceID = traceID(list.labels)
	for _, kind := range w.exemplarTypes() {
		if s.Metric, err = w.number(kind); err != nil {
			return err
		}
		s.Resource, s.Attributes, s.Exemplar.Attributes = w.series.resource, w.series.attributes, w.exemplarSet
		w.builder.AddStray(&s)
	}
	w.written.Exemplars++
	return w.checkSize()
}

// traceID reads one of 64 or 128 bits, under any of the names that are in use.
func traceID(labels []schema.Attribute) (id [16]byte) {
	for _, l := range labels {
		if name := string(l.Key); (name == "trace_id" || name == "traceID" || name == "traceId") && (len(l.Value) == 16 || len(l.Value) == 32) {
			if _, err := hex.Decode(id[len(id)-len(l.Value)/2:], l.Value); err == nil {
				return id
			}
			clear(id[:])
		}
	}
	return id
}

// exemplarTypes returns those that the current series may have. Prometheus sends
// an exemplar apart from its sample, so it is kept for each, and shows on the series that exists.
func (w *writer) exemplarTypes() []schema.MetricType {
	kinds := []schema.MetricType{floatType(w.series.name), schema.ExponentialHistogram}
	if end := string(suffix(w.series.name)); end == "_bucket" || end == "_total" {
		return kinds[:1]
	}
	return kinds
}
