package otlp

import (
	"cmp"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Fields of an exemplar.
const (
	exemplarTime      = 2*wire.Field | wire.AsFixed64
	exemplarDouble    = 3*wire.Field | wire.AsFixed64
	exemplarSpanID    = 4*wire.Field | wire.AsBytes
	exemplarTraceID   = 5*wire.Field | wire.AsBytes
	exemplarInt       = 6*wire.Field | wire.AsFixed64
	exemplarAttribute = 7*wire.Field | wire.AsBytes
)

// readExemplars adds to the record the exemplars in raw, which begins with one.
// A bad exemplar does not cost its point: it is left out, and the sender told.
func (w *Walker) readExemplars(raw []byte) error {
	w.exemplarSets = w.exemplarSets[:0]
	var exemplarTag wire.Tag
	for f := (wire.Fields{Message: raw}); f.Next(); {
		if exemplarTag = cmp.Or(exemplarTag, f.Tag); f.Tag != exemplarTag {
			continue
		}
		if len(w.record.Exemplars) == accept.MaxExemplars {
			return accept.Reject("a point has more than %d exemplars", accept.MaxExemplars)
		}
		exemplar, err := w.readExemplar(f.Bytes)
		switch {
		case len(w.exemplarSets) > accept.MaxEntryBytes:
			return accept.ErrTooLarge
		case err == nil:
			// Senders repeat an exemplar until a newer one comes, so some outlive retention.
			if exemplar.Time >= w.target.Earliest {
				w.record.Exemplars = append(w.record.Exemplars, exemplar)
			}
		case accept.IsRejection(err):
			w.faults.DropExemplar(w.metric.name, err)
		default:
			return err
		}
	}
	return nil
}

func (w *Walker) readExemplar(message []byte) (e schema.Exemplar, err error) {
	var (
		attributes      extent
		traceID, spanID []byte
		hasValue        bool
	)
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case exemplarTime:
			e.Time = clampTime(f.Number)
		case exemplarDouble:
			e.Flags, e.Value, hasValue = schema.Float, int64(f.Number), true
		case exemplarInt:
			e.Flags, e.Value, hasValue = 0, int64(f.Number), true
		case exemplarSpanID:
			spanID = f.Bytes
		case exemplarTraceID:
			traceID = f.Bytes
		case exemplarAttribute:
			attributes.cover(&f)
		}
	}
	e.Time = cmp.Or(e.Time, w.record.Time)
	switch {
	case f.Err != nil:
		return e, f.Err
	case !hasValue:
		return e, errEmptyExemplar
	case e.Time > w.target.Latest:
		return e, accept.Reject("its time, %v, is too far ahead", e.Time.RFC3339())
	case len(traceID) != 0 && len(traceID) != len(e.TraceID), len(spanID) != 0 && len(spanID) != len(e.SpanID):
		return e, accept.Reject("its trace and span ids have %d and %d bytes, not 16 and 8", len(traceID), len(spanID))
	}
	copy(e.TraceID[:], traceID)
	copy(e.SpanID[:], spanID)
	start := len(w.exemplarSets)
	w.exemplarSets, err = w.cache.reader.appendSet(w.exemplarSets, attributes.of(message), nil)
	e.Attributes = w.exemplarSets[start:]
	return e, err
}
