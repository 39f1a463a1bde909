package batch

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// pointColumns are the points table, and the first part of the distributions table.
type pointColumns struct {
	series        seriesColumns
	hour          proto.ColInt32
	start         proto.ColInt64
	flags, form   proto.ColUInt8
	times, nanos  arrayColumn[int32]
	values, spans arrayColumn[int64]
}

// appendDelta takes a delta's details and returns the rest.
func (c *pointColumns) appendDelta(details []int64) []int64 {
	c.nanos.add(int32(details[0]))
	c.spans.add(details[1])
	return details[2:]
}

func (c *pointColumns) endRow(d *dictionary, r *row, form schema.Form, times []int32, values []int64) {
	c.series.append(d, &r.rowKey)
	c.hour.Append(int32(r.hour))
	c.start.Append(int64(r.start))
	c.flags.Append(uint8(r.flags))
	c.form.Append(uint8(form))
	c.times.extendRow(times)
	c.values.extendRow(values)
	c.nanos.endRow()
	c.spans.endRow()
}

func (c *pointColumns) block() storage.Block {
	return storage.Block{Table: schema.PointsTable, Columns: c.series.input(
		proto.InputColumn{Name: "hour", Data: &c.hour},
		proto.InputColumn{Name: "start", Data: &c.start},
		proto.InputColumn{Name: "flags", Data: &c.flags},
		proto.InputColumn{Name: "form", Data: &c.form},
		c.times.named("times"), c.values.named("values"), c.nanos.named("nanos"), c.spans.named("spans"),
	)}
}
