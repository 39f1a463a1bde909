package batch

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type metricColumns struct {
	owner                                   ownerColumns
	day                                     proto.ColInt32
	id                                      proto.ColUInt64
	kind                                    proto.ColUInt8
	verbatim                                proto.ColUInt8
	name, prometheusName, unit, description proto.ColStr
	metadata                                setColumn
	seen                                    proto.ColInt64
	keys                                    *proto.ColArr[string]
}

func (c *metricColumns) append(o *owner, day schema.Day, m *metric, keys []string) {
	described := m.descriptor.Metric()
	c.owner.append(o)
	c.day.Append(int32(day))
	c.id.Append(uint64(m.id))
	c.kind.Append(uint8(m.kind))
	var verbatim uint8
	if described.Verbatim {
		verbatim = 1
	}
	c.verbatim.Append(verbatim)
	c.name.Append(described.Name)
	c.prometheusName.Append(described.PrometheusName())
	c.unit.Append(described.Unit)
	c.description.Append(described.Description)
	c.metadata.append(described.Metadata)
	c.seen.Append(int64(m.seen))
	c.keys.Append(keys)
}

func (c *metricColumns) block() storage.Block {
	return storage.Block{Table: schema.MetricsTable, Columns: c.owner.input(
		proto.InputColumn{Name: "day", Data: &c.day},
		proto.InputColumn{Name: "metric_id", Data: &c.id},
		proto.InputColumn{Name: "type", Data: &c.kind},
		proto.InputColumn{Name: "verbatim", Data: &c.verbatim},
		proto.InputColumn{Name: "name", Data: &c.name},
		proto.InputColumn{Name: "prometheus_name", Data: &c.prometheusName},
		proto.InputColumn{Name: "unit", Data: &c.unit},
		proto.InputColumn{Name: "description", Data: &c.description},
		proto.InputColumn{Name: "seen", Data: &c.seen},
		proto.InputColumn{Name: "keys", Data: c.keys},
		c.metadata.named("metadata"),
	)}
}

type resourceColumns struct {
	owner      ownerColumns
	day        proto.ColInt32
	id         proto.ColUInt128
	earliest   proto.ColInt64
	attributes setColumn
}

func (c *resourceColumns) block() storage.Block {
	return storage.Block{Table: schema.ResourcesTable, Columns: c.owner.input(
		proto.InputColumn{Name: "day", Data: &c.day},
		proto.InputColumn{Name: "resource_id", Data: &c.id},
		proto.InputColumn{Name: "earliest", Data: &c.earliest},
		c.attributes.named("attributes"),
	)}
}

type seriesDayColumns struct {
	series     seriesColumns
	day        proto.ColInt32
	traits     proto.ColUInt8
	attributes setColumn
}

func (c *seriesDayColumns) append(d *dictionary, key *rowKey, traits schema.Traits) {
	c.series.append(d, key)
	c.day.Append(int32(key.hour.Day()))
	c.traits.Append(uint8(traits))
	c.attributes.append(d.sets[key.attributes].Set)
}

func (c *seriesDayColumns) block() storage.Block {
	return storage.Block{Table: schema.SeriesTable, Columns: c.series.input(
		proto.InputColumn{Name: "day", Data: &c.day},
		proto.InputColumn{Name: "traits", Data: &c.traits},
		c.attributes.named("attributes"),
	)}
}
