package otlp

import (
	"math"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Fields that all kinds of point share, and those of a number.
const (
	pointStart = 2*wire.Field | wire.AsFixed64
	pointTime  = 3*wire.Field | wire.AsFixed64

	numberDouble    = 4*wire.Field | wire.AsFixed64
	numberExemplar  = 5*wire.Field | wire.AsBytes
	numberInt       = 6*wire.Field | wire.AsFixed64
	numberAttribute = 7*wire.Field | wire.AsBytes
	numberFlags     = 8*wire.Field | wire.AsVarint

	flagNoRecordedValue = 1
)

// These are made once, because two bytes of a request can earn one.
var (
	errNoValue       = accept.Reject("a point has neither a value nor the NoRecordedValue flag")
	errNoTime        = accept.Reject("a point has no time")
	errEmptyExemplar = accept.Reject("it has no value")
)

// envelope is what every kind of point has, though under its own field numbers.
type envelope struct {
	start, time, flags    uint64
	attributes, exemplars extent
}

func (e *envelope) stale() bool { return e.flags&flagNoRecordedValue != 0 }

// readPoint fills in the walker's record.
func (w *Walker) readPoint(message []byte) (err error) {
	r := &w.record
	r.Flags, r.Value, r.Exemplars = 0, 0, r.Exemplars[:0]
	var e envelope
	if w.metric.kind.IsDistribution() {
		err = w.readDistribution(message, &e)
	} else {
		err = w.readNumber(message, &e)
	}
	if err != nil {
		return err
	}
	if r.Time = clampTime(e.time); r.Time == 0 {
		return errNoTime
	} else if !w.target.Holds(r.Time) {
		return w.target.RejectTime(r.Time, "nanoseconds")
	}
	if r.Start = clampTime(e.start); w.metric.kind == schema.Gauge {
		r.Start = 0
	}
	if e.stale() {
		r.Flags, r.Value = schema.Stale, 0
	}
	if r.Flags |= w.metric.temporality; r.Start >= r.Time && r.Flags&schema.Delta == 0 {
		r.Flags |= schema.Baseline
	}
	if e.exemplars.end > 0 {
		if err := w.readExemplars(e.exemplars.of(message)); err != nil {
			return err
		}
	}
	if !w.metric.numbered {
		w.metric.numbered, w.metric.fault = true, w.numberMetric()
		if w.metric.fault != nil {
			return w.metric.fault
		}
	}
	r.Attributes, err = w.cache.set(&w.scope, e.attributes.of(message))
	return err
}

func (w *Walker) readNumber(message []byte, e *envelope) error {
	r, hasValue := &w.record, false
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case numberAttribute:
			e.attributes.cover(&f)
		case pointStart:
			e.start = f.Number
		case pointTime:
			e.time = f.Number
		case numberDouble:
			r.Flags, r.Value, hasValue = schema.Float, int64(f.Number), true
		case numberInt:
			r.Flags, r.Value, hasValue = 0, int64(f.Number), true
		case numberExemplar:
			e.exemplars.cover(&f)
		case numberFlags:
			e.flags = f.Number
		}
	}
	if f.Err == nil && !hasValue && !e.stale() {
		return errNoValue
	}
	return f.Err
}

func clampTime(nanos uint64) schema.UnixNano { return schema.UnixNano(min(nanos, math.MaxInt64)) }
