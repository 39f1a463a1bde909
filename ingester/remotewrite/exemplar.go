package remotewrite

import (
	"cmp"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// addExemplar adds one of the current series. Its labels stay as sent, trace
// ids too, since nothing makes those hexadecimal or of one length. It reorders them.
func (w *writer) addExemplar(labels []schema.Attribute, time int64, v float64) (err error) {
	s := entry.Stray{Exemplar: schema.Exemplar{Time: nanos(cmp.Or(time, int64(w.now))), Flags: schema.Float, Value: bits(v)}}
	switch {
	case s.Time < w.target.Earliest:
		return nil // Senders repeat an exemplar until a newer one comes, so some outlive retention.
	case s.Time > w.target.Latest:
		return accept.RejectExemplarTime(s.Time)
	}
	for _, l := range labels {
		w.work += len(l.Key) + len(l.Value)
	}
	if err := cmp.Or(sortLabels(labels), checkLabels(labels)); err != nil {
		return err
	}
	for _, kind := range w.exemplarTypes() {
		if s.Metric, err = w.number(kind); err != nil {
			return err
		}
		s.Resource, s.Attributes, s.Exemplar.Attributes = w.series.resource, w.series.attributes, w.setOf(labels)
		w.builder.AddStray(&s)
	}
	w.written.Exemplars++
	return w.checkSize()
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
