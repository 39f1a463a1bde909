package stored

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ExemplarsSQL lists the columns that Exemplars receives.
const ExemplarsSQL = "time, form, value, trace_id, span_id, " + AttributesSQL

// Exemplars receives blocks of the table of exemplars.
type Exemplars struct {
	time, value proto.ColInt64
	form        proto.ColUInt8
	traceID     proto.ColFixedStr16
	spanID      proto.ColFixedStr8
	attributes  Attributes
	row         schema.Exemplar
}

// NewExemplars returns an empty receiver.
func NewExemplars() *Exemplars { return &Exemplars{attributes: NewAttributes()} }

// Results returns the columns.
func (e *Exemplars) Results() []proto.ColResult {
	return []proto.ColResult{&e.time, &e.form, &e.value, &e.traceID, &e.spanID, e.attributes.Keys, e.attributes.Values}
}

// Row returns one of the block. It is valid until the next call.
func (e *Exemplars) Row(i int) *schema.Exemplar {
	set, values := e.row.Attributes[:0], e.attributes.Values.Row(i)
	for j, key := range e.attributes.Keys.Row(i) {
		set = set.With(schema.Attribute{Key: []byte(key), Value: []byte(values[j])})
	}
	e.row = schema.Exemplar{Time: schema.UnixNano(e.time[i]), Value: e.value[i], TraceID: e.traceID[i], SpanID: e.spanID[i], Attributes: set}
	if schema.Form(e.form[i]) == schema.FloatBits {
		e.row.Flags = schema.Float
	}
	return &e.row
}
