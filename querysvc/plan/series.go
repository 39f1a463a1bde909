package plan

import (
	"fmt"
	"maps"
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
	// Among may be set before Series.
	Among   Among
	metrics []*Metric
	// Resource filters test only keys that no point has. The others are decided for each series.
	resourceFilters, seriesFilters []*search.Filter
	// asked are the leaves of those that a resource may have to answer.
	asked []*search.Filter
	// read are the metrics whose series are read.
	read []*Metric
	// shown is nil, or else writes a resource's labels in place of those that results show.
	shown func(*builder) string
}

// Selector returns the selector for the series of some metrics.
func (p *Planner) Selector(metrics []*Metric) *Selector {
	s := &Selector{Planner: p, metrics: metrics, read: metrics}
	isName := func(leaf *search.Filter) bool { return leaf.Key == search.NameKey }
	for i := range p.Query.Filters {
		switch filter, leaves := &p.Query.Filters[i], slices.Collect(p.Query.Filters[i:i+1].Leaves()); {
		case isName(filter):
		case slices.ContainsFunc(leaves, func(leaf *search.Filter) bool { return isName(leaf) || s.onPoints(leaf.Key) }):
			s.seriesFilters, s.asked = append(s.seriesFilters, filter), append(s.asked, slices.DeleteFunc(leaves, isName)...)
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
	for _, m := range s.read {
		ids = append(ids, m.ID)
	}
	return and(s.inRange(b), b.metricIn(ids))
}

func (s *Selector) ofMetricsThatPass(b *builder, leaf *search.Filter) string {
	var ids []schema.MetricID
	for _, m := range s.metrics {
		if m.Passes.Has(leaf) {
			ids = append(ids, m.ID)
		}
	}
	if ids == nil {
		return "false"
	}
	return b.metricIn(ids)
}

func (b *builder) attribute(key string) string { return "attributes[" + b.text(key) + "]" }

// labels returns the column of the attributes that results show. Without a
// groupBy that is all of them, with keys and values in turn. With one it is
// the value of each of its keys.
func (s *Selector) labels(b *builder, mayHave func(key string) bool) string {
	by := s.Query.GroupBy
	switch {
	case s.shown != nil:
		return s.shown(b)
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
// for each leaf that it is asked whether the resource passes it.
func (s *Selector) Resources() storage.Statement {
	b := newBuilder(s.Project)
	conditions := []string{s.inRange(b)}
	passing := func(leaf *search.Filter) string { return leaf.SQL(b.attribute(leaf.Key), b.text) }
	for _, filter := range s.resourceFilters {
		conditions = append(conditions, write(filter, passing))
	}
	if len(s.resourceFilters) == 0 && s.Query.GroupBy == nil && s.shown == nil {
		// All attributes of all of a project's resources could be far more than the answer.
		conditions = append(conditions, "resource_id IN (SELECT resource_id FROM series PREWHERE "+s.ofMetrics(b)+")")
	}
	passes := "emptyArrayUInt8()"
	if len(s.asked) > 0 {
		var each []string
		for _, leaf := range s.asked {
			each = append(each, "toUInt8("+passing(leaf)+")")
		}
		passes = "[" + list(each...) + "]"
	}
	return b.statement(fmt.Sprintf("SELECT resource_id, earliest, %s, %s FROM resources PREWHERE %s",
		s.labels(b, func(string) bool { return true }), passes, and(conditions...)))
}

// NeedsResources reports whether Series depends on the answer to Resources.
func (s *Selector) NeedsResources() bool { return len(s.resourceFilters)+len(s.asked) > 0 }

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
	condition, tables := s.passing(b, resources)
	sql := fmt.Sprintf("SELECT %s, traits, %s FROM series PREWHERE %s", seriesKey, s.labels(b, s.onPoints), condition)
	// A series has a row each day, and past a few it is quicker not to send them all.
	if first, last := s.days(); last-first > 2 {
		sql += " LIMIT 1 BY " + seriesKey + ", traits"
	}
	return b.statement(sql, tables...)
}

// passing returns the condition on those series' rows, and the tables that it reads.
func (s *Selector) passing(b *builder, resources Resources) (_ string, tables []storage.Block) {
	conditions := []string{s.Among.narrow(b, s.ofMetrics(b))}
	inOrder := slices.SortedFunc(maps.Keys(resources), schema.SetID.Compare)
	among := func(keep func(*Resource) bool) string {
		var ids proto.ColUInt128
		for _, id := range inOrder {
			if keep(resources[id]) {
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
	passing := func(leaf *search.Filter) string {
		if leaf.Key == search.NameKey {
			return s.ofMetricsThatPass(b, leaf)
		}
		place := slices.Index(s.asked, leaf)
		ofResource := among(func(r *Resource) bool { return r.Passes[place] != 0 })
		if !s.onPoints(leaf.Key) {
			return ofResource
		}
		own := b.attribute(leaf.Key)
		return fmt.Sprintf("if(%s = '', %s, %s)", own, ofResource, leaf.SQL(own, b.text))
	}
	for _, filter := range s.seriesFilters {
		conditions = append(conditions, write(filter, passing))
	}
	return and(conditions...), tables
}
