package plan

import (
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// side is one of the two tables that a series' attributes come from.
type side struct {
	conditions []string
	columns    []string
}

// Series returns the statement that yields the series which the filters accept,
// at most limit of them. The columns are metric_id, resource_id, attributes_id,
// traits, earliest, keys and values. With a groupBy, the values are those of
// its keys, and keys is empty.
func (p *Planner) Series(metrics []*Metric, limit int) storage.Statement {
	b := p.newBuilder()
	var ids []schema.MetricID
	for _, m := range metrics {
		ids = append(ids, m.ID)
	}
	firstDay, lastDay := p.days()
	inRange := and(b.ofProject, between(b, "day", firstDay, lastDay))
	series := side{conditions: []string{inRange, b.metricIn(ids)}}
	resources := side{conditions: []string{inRange}}

	onPoints := func(key string) bool {
		return slices.ContainsFunc(metrics, func(m *Metric) bool { return slices.Contains(m.Keys, key) })
	}
	lookUp := func(key string) string { return "attributes[" + b.text(key) + "]" }
	// joined returns a key's value once both sides are at hand: the point's wins.
	joined := func(key string) string {
		alias := fmt.Sprintf("a%d", len(resources.columns))
		column := "any(" + lookUp(key) + ") AS " + alias
		resources.columns = append(resources.columns, column)
		if !onPoints(key) {
			return "r." + alias
		}
		series.columns = append(series.columns, column)
		return fmt.Sprintf("if(s.%[1]s != '', s.%[1]s, r.%[1]s)", alias)
	}

	afterJoin := []string{"true"}
	for _, filter := range p.Query.Filters {
		switch {
		case filter.Key == search.NameKey:
		case onPoints(filter.Key):
			own := lookUp(filter.Key)
			series.conditions = append(series.conditions, fmt.Sprintf("(%s = '' OR %s)", own, filter.SQL(own, b.text)))
			afterJoin = append(afterJoin, filter.SQL(joined(filter.Key), b.text))
		default:
			resources.conditions = append(resources.conditions, filter.SQL(lookUp(filter.Key), b.text))
		}
	}
	if len(resources.conditions) > 1 {
		// This lets the primary key skip the series of all other resources.
		series.conditions = append(series.conditions,
			"resource_id IN (SELECT resource_id FROM resources WHERE "+and(resources.conditions...)+")")
	}

	var keys, values string
	if by := p.Query.GroupBy; by != nil {
		var each []string
		for _, key := range by.Keys {
			each = append(each, joined(key))
		}
		keys, values = "emptyArrayString()", "CAST(["+list(each...)+"] AS Array(String))"
	} else {
		const whole = "any(CAST(attributes AS Map(String, String))) AS whole"
		series.columns, resources.columns = append(series.columns, whole), append(resources.columns, whole)
		keys, values = "mapKeys(mapSort(mapUpdate(r.whole, s.whole)) AS merged)", "mapValues(merged)"
	}
	return b.statement(fmt.Sprintf(`SELECT metric_id, resource_id, attributes_id, all_traits, first, %s AS keys, %s AS values
FROM (SELECT %s FROM series WHERE %s GROUP BY metric_id, resource_id, attributes_id) AS s
JOIN (SELECT %s FROM resources WHERE %s GROUP BY resource_id) AS r USING (resource_id)
WHERE %s LIMIT %s`,
		keys, values,
		list(append(series.columns, "metric_id, resource_id, attributes_id, groupBitOr(traits) AS all_traits")...), and(series.conditions...),
		list(append(resources.columns, "resource_id, min(earliest) AS first")...), and(resources.conditions...),
		and(afterJoin...), integer(b, limit)))
}
