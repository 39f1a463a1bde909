package batch

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// exemplarColumns are left for ClickHouse to sort, which also drops the repeats.
type exemplarColumns struct {
	series      seriesColumns
	hour        proto.ColInt32
	time, value proto.ColInt64
	form        proto.ColUInt8
	traceID     proto.ColFixedStr16
	spanID      proto.ColFixedStr8
	attributes  setColumn
}

func (c *exemplarColumns) append(d *dictionary, key *rowKey, e *schema.Exemplar) {
	var form schema.Form
	if e.Flags&schema.Float != 0 {
		form = schema.FloatBits
	}
	c.series.append(d, key)
	c.hour.Append(int32(e.Time.Milli().Hour()))
	c.time.Append(int64(e.Time))
	c.form.Append(uint8(form))
	c.value.Append(e.Value)
	c.traceID.Append(e.TraceID)
	c.spanID.Append(e.SpanID)
	c.attributes.append(e.Attributes)
}

func (c *exemplarColumns) block() storage.Block {
	return storage.Block{Table: schema.ExemplarsTable, HasRepeats: true, Columns: c.series.input(
		proto.InputColumn{Name: "hour", Data: &c.hour},
		proto.InputColumn{Name: "time", Data: &c.time},
		proto.InputColumn{Name: "form", Data: &c.form},
		proto.InputColumn{Name: "value", Data: &c.value},
		proto.InputColumn{Name: "trace_id", Data: &c.traceID},
		proto.InputColumn{Name: "span_id", Data: &c.spanID},
		c.attributes.named("attributes"),
	)}
}
