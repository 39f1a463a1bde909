package batch

import (
	"maps"
	"slices"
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
	// keys is nil unless that metric and day need a row, and then holds the keys of their new series.
	keys map[string]struct{}

	earliest    map[resourceDay]int32
	metricsRows metricColumns
	seriesRows  *seriesDayColumns
}

type resourceDay struct {
	owner, resource uint32
	day             schema.Day
}

func newMetadata(d *dictionary, known *Known, seriesRows *seriesDayColumns) *metadata {
	now := time.Now()
	known.trim(now)
	return &metadata{
		dictionary: d, known: known, now: now, seriesRows: seriesRows, earliest: map[resourceDay]int32{},
		metricsRows: metricColumns{keys: new(proto.ColStr).Array()},
	}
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
		m.endMetric()
		m.lastMetric, m.day, m.facts = r.metric, day, m.known.day(day, m.now)
		key := m.known.key(metricFact, owner, metric.descriptor)
		if _, found := m.facts[key]; !found {
			m.facts[key], m.keys = fact{}, map[string]struct{}{}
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
		m.noteKeys(m.sets[r.attributes].Set)
	}
	return series
}

func (m *metadata) noteKeys(set schema.Set) {
	if m.keys == nil {
		m.keys = map[string]struct{}{}
	}
	for key := range set.All() {
		if _, found := m.keys[string(key)]; !found {
			m.keys[string(key)] = struct{}{}
		}
	}
}

func (m *metadata) endMetric() {
	if m.keys != nil {
		metric := &m.metrics[m.lastMetric]
		m.metricsRows.append(&m.owners[metric.owner], m.day, metric, slices.Sorted(maps.Keys(m.keys)))
		m.keys, m.projects[metric.owner].isDescribed = nil, true
	}
}

// prefer remembers the form of the series that note last returned.
func (m *metadata) prefer(series seriesState, form schema.Form) {
	if form != series.form && form != schema.FloatBits {
		series.form = form
		m.facts[series.key] = series.fact
	}
}

// blocks returns the rows that were noted since it was last called.
func (m *metadata) blocks() []storage.Block {
	m.endMetric()
	var resources resourceColumns
	for seen, first := range m.earliest {
		owner, set, facts := &m.owners[seen.owner], m.sets[seen.resource], m.known.day(seen.day, m.now)
		key := m.known.key(resourceFact, owner, nil, set.ID.High, set.ID.Low)
		if known, found := facts[key]; !found || first < known.earliest {
			facts[key], m.projects[seen.owner].isDescribed = fact{earliest: first}, true
			resources.owner.append(owner)
			resources.day.Append(int32(seen.day))
			resources.id.Append(storage.UInt128(set.ID))
			resources.earliest.Append(int64(seen.day.FirstHour().Start()) + int64(first))
			resources.attributes.append(set.Set)
		}
	}
	clear(m.earliest)
	return []storage.Block{m.metricsRows.block(), resources.block(), m.seriesRows.block()}
}
