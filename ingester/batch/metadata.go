package batch

import (
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// metadata collects the rows that describe a batch's points and are not known yet.
type metadata struct {
	*dictionary
	known *Known
	now   time.Time

	// The metric and day of the last row, and that day's facts.
	lastMetric uint32
	day        schema.Day
	facts      map[xxh3.Uint128]fact

	earliest    map[resourceDay]int32
	metricsRows metricColumns
	seriesRows  seriesDayColumns
}

type resourceDay struct {
	owner, resource uint32
	day             schema.Day
}

func newMetadata(d *dictionary, known *Known) *metadata {
	now := time.Now()
	known.trim(now)
	return &metadata{dictionary: d, known: known, now: now, earliest: map[resourceDay]int32{}}
}

// seriesState is a series' fact with its key.
type seriesState struct {
	fact
	key xxh3.Uint128
}

// note adds whatever metadata a row needs. first is its first millisecond of the hour.
func (m *metadata) note(r *row, first int32, traits schema.Traits) (series seriesState) {
	metric := &m.metrics[r.metric]
	owner := &m.owners[metric.owner]
	if day := r.hour.Day(); m.facts == nil || day != m.day || r.metric != m.lastMetric {
		m.lastMetric, m.day, m.facts = r.metric, day, m.known.day(day, m.now)
		key := m.known.key(metricFact, owner, metric.descriptor)
		if _, found := m.facts[key]; !found {
			m.facts[key] = fact{}
			m.metricsRows.append(owner, day, metric)
		}
	}

	first += int32(r.hour-m.day.FirstHour()) * schema.MillisPerHour
	seen := resourceDay{metric.owner, r.resource, m.day}
	if earliest, found := m.earliest[seen]; !found || first < earliest {
		m.earliest[seen] = first
	}

	resource, attributes := m.sets[r.resource].ID, m.sets[r.attributes].ID
	series.key = m.known.key(seriesFact, owner, nil, uint64(metric.id), resource.High, resource.Low, attributes.High, attributes.Low)
	var found bool
	if series.fact, found = m.facts[series.key]; !found || traits&^series.traits != 0 {
		series.traits |= traits
		m.facts[series.key] = series.fact
		m.seriesRows.append(m.dictionary, &r.rowKey, series.traits)
	}
	return series
}

// prefer remembers the form of the series that note last returned.
func (m *metadata) prefer(series seriesState, form schema.Form) {
	if form != series.form && form != schema.FloatBits {
		series.form = form
		m.facts[series.key] = series.fact
	}
}

func (m *metadata) blocks() []storage.Block {
	var resources resourceColumns
	for seen, first := range m.earliest {
		owner, set, facts := &m.owners[seen.owner], m.sets[seen.resource], m.known.day(seen.day, m.now)
		key := m.known.key(resourceFact, owner, nil, set.ID.High, set.ID.Low)
		if known, found := facts[key]; !found || first < known.earliest {
			facts[key] = fact{earliest: first}
			resources.owner.append(owner)
			resources.day.Append(int32(seen.day))
			resources.id.Append(storage.UInt128(set.ID))
			resources.earliest.Append(int64(seen.day.FirstHour().Start()) + int64(first))
			resources.attributes.append(set.Set)
		}
	}
	return []storage.Block{m.metricsRows.block(), resources.block(), m.seriesRows.block()}
}

type metricColumns struct {
	owner                                   ownerColumns
	day                                     proto.ColInt32
	id                                      proto.ColUInt64
	kind                                    proto.ColUInt8
	name, prometheusName, unit, description proto.ColStr
	metadata                                setColumn
	seen                                    proto.ColInt64
}

func (c *metricColumns) append(o *owner, day schema.Day, m *metric) {
	described := m.descriptor.Metric()
	c.owner.append(o)
	c.day.Append(int32(day))
	c.id.Append(uint64(m.id))
	c.kind.Append(uint8(m.kind))
	c.name.Append(described.Name)
	c.prometheusName.Append(described.PrometheusName())
	c.unit.Append(described.Unit)
	c.description.Append(described.Description)
	c.metadata.append(described.Metadata)
	c.seen.Append(int64(m.seen))
}

func (c *metricColumns) block() storage.Block {
	return storage.Block{Table: schema.MetricsTable, Columns: c.owner.input(
		proto.InputColumn{Name: "day", Data: &c.day},
		proto.InputColumn{Name: "metric_id", Data: &c.id},
		proto.InputColumn{Name: "type", Data: &c.kind},
		proto.InputColumn{Name: "name", Data: &c.name},
		proto.InputColumn{Name: "prometheus_name", Data: &c.prometheusName},
		proto.InputColumn{Name: "unit", Data: &c.unit},
		proto.InputColumn{Name: "description", Data: &c.description},
		proto.InputColumn{Name: "seen", Data: &c.seen},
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
