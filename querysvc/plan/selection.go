package plan

import (
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const seriesKey = "metric_id, resource_id, attributes_id"

// selection sends series to ClickHouse with the statement that reads them.
type selection struct {
	metric               proto.ColUInt64
	resource, attributes proto.ColUInt128
	// place has the index of each series in its caller's list.
	place proto.ColUInt32
	// metrics and resources skip repeats. They are for the primary key.
	metrics   []schema.MetricID
	resources proto.ColUInt128
}

func (c *selection) add(place int, id schema.SeriesID) {
	metric, resource := id.Metric, storage.UInt128(id.Resource)
	if last := len(c.metric) - 1; last < 0 || c.metric[last] != uint64(metric) {
		c.metrics = append(c.metrics, metric)
	}
	if last := len(c.resources) - 1; last < 0 || c.resources[last] != resource {
		c.resources.Append(resource)
	}
	c.metric.Append(uint64(metric))
	c.resource.Append(resource)
	c.attributes.Append(storage.UInt128(id.Attributes))
	c.place.Append(uint32(place))
}

// table has a row for each series that was added, with any more columns.
func (c *selection) table(name string, more ...proto.InputColumn) storage.Block {
	return storage.Block{Table: name, Columns: append(proto.Input{
		{Name: "metric_id", Data: &c.metric}, {Name: "resource_id", Data: &c.resource}, {Name: "attributes_id", Data: &c.attributes},
	}, more...)}
}

// near is a condition on the primary key, which the selected series pass with few others.
// Without its last part, each batch of a resource's series would read all the others.
func (c *selection) near(b *builder) string {
	condition := and(b.metricIn(c.metrics), "resource_id IN selected_resources")
	if len(c.resources) != 1 {
		return condition
	}
	byValue := func(x, y proto.UInt128) int { return storage.SetID(x).Compare(storage.SetID(y)) }
	first, last := storage.SetID(slices.MinFunc(c.attributes, byValue)), storage.SetID(slices.MaxFunc(c.attributes, byValue))
	return and(condition, fmt.Sprintf("attributes_id BETWEEN %s AND %s", setID(first), setID(last)))
}

// resourcesTable is what near reads.
func (c *selection) resourcesTable() storage.Block {
	return storage.Block{Table: "selected_resources", Columns: proto.Input{{Name: "resource_id", Data: &c.resources}}}
}

// read returns the statement that yields some columns of the selected series' rows, of which place is one.
func (c *selection) read(b *builder, columns, table string, condition string, tables ...storage.Block) storage.Statement {
	return b.statement(fmt.Sprintf("SELECT %s FROM %s JOIN selected USING (%s) PREWHERE %s", columns, table, seriesKey, and(c.near(b), condition)),
		append(tables, c.resourcesTable(), c.table("selected", proto.InputColumn{Name: "place", Data: &c.place}))...)
}
