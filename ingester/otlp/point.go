package otlp

import (
	"math"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Fields that all kinds of point share, and those of a number.
const (
	pointStart = 2*field | asFixed64
	pointTime  = 3*field | asFixed64

	numberDouble    = 4*field | asFixed64
	numberExemplar  = 5*field | asBytes
	numberInt       = 6*field | asFixed64
	numberAttribute = 7*field | asBytes
	numberFlags     = 8*field | asVarint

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
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case numberAttribute:
			e.attributes.cover(&f)
		case pointStart:
			e.start = f.number
		case pointTime:
			e.time = f.number
		case numberDouble:
			r.Flags, r.Value, hasValue = schema.Float, int64(f.number), true
		case numberInt:
			r.Flags, r.Value, hasValue = 0, int64(f.number), true
		case numberExemplar:
			e.exemplars.cover(&f)
		case numberFlags:
			e.flags = f.number
		}
	}
	if f.err == nil && !hasValue && !e.stale() {
		return errNoValue
	}
	return f.err
}

func clampTime(nanos uint64) schema.UnixNano { return schema.UnixNano(min(nanos, math.MaxInt64)) }
