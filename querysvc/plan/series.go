package plan

import (
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Selector plans the two statements that find a query's series: first the
// resources, and then the series within them. Two plain reads take ClickHouse
// half as long as one join, and send each resource's attributes once.
type Selector struct {
	*Planner
	metrics []*Metric
	// No point has the key of a resource filter. A point may have that of a
	// shared one, and its value then wins over its resource's.
	resourceFilters, sharedFilters []search.Filter
}

// Selector returns the selector for the series of some metrics.
func (p *Planner) Selector(metrics []*Metric) *Selector {
	s := &Selector{Planner: p, metrics: metrics}
	for _, filter := range p.Query.Filters {
		switch {
		case filter.Key == search.NameKey:
		case s.onPoints(filter.Key):
			s.sharedFilters = append(s.sharedFilters, filter)
		default:
			s.resourceFilters = append(s.resourceFilters, filter)
		}
	}
	return s
}

func (s *Selector) onPoints(key string) bool {
	return slices.ContainsFunc(s.metrics, func(m *Metric) bool { return slices.Contains(m.Keys, key) })
}

func (s *Selector) inRange(b *builder) string {
	first, last := s.days()
	return and(b.ofProject, between("day", first, last))
}

func (s *Selector) ofMetrics(b *builder) string {
	var ids []schema.MetricID
	for _, m := range s.metrics {
		ids = append(ids, m.ID)
	}
	return and(s.inRange(b), b.metricIn(ids))
}

func (b *builder) attribute(key string) string { return "attributes[" + b.text(key) + "]" }

// labels returns the column of the attributes that results show. Without a
// groupBy that is all of them, with keys and values in turn. With one it is
// the value of each of its keys.
func (s *Selector) labels(b *builder, mayHave func(key string) bool) string {
	by := s.Query.GroupBy
	switch {
	case by == nil:
		return "arrayFlatten(arrayMap((k, v) -> [CAST(k AS String), v], mapKeys(attributes), mapValues(attributes)))"
	case !slices.ContainsFunc(by.Keys, mayHave):
		return "emptyArrayString()"
	}
	var values []string
	for _, key := range by.Keys {
		values = append(values, b.attribute(key))
	}
	return "[" + list(values...) + "]"
}

// Resources returns the statement that yields the resources which the filters
// leave, each at least once. The columns are resource_id, earliest, labels, and
// for each shared filter whether the resource passes it.
func (s *Selector) Resources() storage.Statement {
	b := newBuilder(s.Project)
	conditions := []string{s.inRange(b)}
	for _, filter := range s.resourceFilters {
		conditions = append(conditions, filter.SQL(b.attribute(filter.Key), b.text))
	}
	if len(s.resourceFilters) == 0 && s.Query.GroupBy == nil {
		// All attributes of all of a project's resources could be far more than the answer.
		conditions = append(conditions, "resource_id IN (SELECT resource_id FROM series PREWHERE "+s.ofMetrics(b)+")")
	}
	passes := "emptyArrayUInt8()"
	if len(s.sharedFilters) > 0 {
		var each []string
		for _, filter := range s.sharedFilters {
			each = append(each, filter.SQL(b.attribute(filter.Key), b.text))
		}
		passes = "[" + list(each...) + "]"
	}
	return b.statement(fmt.Sprintf("SELECT resource_id, earliest, %s, %s FROM resources PREWHERE %s",
		s.labels(b, func(string) bool { return true }), passes, and(conditions...)))
}

// NeedsResources reports whether Series depends on the answer to Resources.
func (s *Selector) NeedsResources() bool { return len(s.resourceFilters)+len(s.sharedFilters) > 0 }

// Resources is the answer to the statement of that name.
type Resources map[schema.SetID]*Resource

// Resource is what it says of one.
type Resource struct {
	Earliest schema.UnixMilli
	Labels   []string
	Passes   []uint8
}

// Series returns the statement that yields the series which the filters accept,
// each at least once. The columns are metric_id, resource_id, attributes_id,
// traits and labels. It may also yield series of resources that are newer than those given.
func (s *Selector) Series(resources Resources) storage.Statement {
	b := newBuilder(s.Project)
	conditions := []string{s.ofMetrics(b)}
	var tables []storage.Block
	among := func(keep func(*Resource) bool) string {
		var ids proto.ColUInt128
		for id, resource := range resources {
			if keep(resource) {
				ids.Append(storage.UInt128(id))
			}
		}
		if len(ids) == 0 {
			return "false"
		}
		name := fmt.Sprintf("resources_%d", len(tables))
		tables = append(tables, storage.Block{Table: name, Columns: proto.Input{{Name: "resource_id", Data: &ids}}})
		return "resource_id IN " + name
	}
	if len(s.resourceFilters) > 0 {
		conditions = append(conditions, among(func(*Resource) bool { return true }))
	}
	for i, filter := range s.sharedFilters {
		own := b.attribute(filter.Key)
		conditions = append(conditions, fmt.Sprintf("if(%s = '', %s, %s)",
			own, among(func(r *Resource) bool { return r.Passes[i] != 0 }), filter.SQL(own, b.text)))
	}
	return b.statement(fmt.Sprintf("SELECT metric_id, resource_id, attributes_id, traits, %s FROM series PREWHERE %s",
		s.labels(b, s.onPoints), and(conditions...)), tables...)
}
