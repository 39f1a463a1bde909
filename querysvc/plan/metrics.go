package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// fieldSuffixes name the fields of a distribution as Prometheus does.
var fieldSuffixes = map[string]eval.Field{"_count": eval.Value, "_sum": eval.ObservedSum}

func cutSuffix(name string) (base, suffix string) {
	for suffix := range fieldSuffixes {
		if base, found := strings.CutSuffix(name, suffix); found {
			return base, suffix
		}
	}
	return name, ""
}

// Metrics returns the statement that yields the metrics which the name filters
// accept, under either name. A metric may take several rows. The columns are
// metric_id, type, name, prometheus_name, unit and keys.
func (p *Planner) Metrics() storage.Statement {
	b := newBuilder(p.Project)
	firstDay, lastDay := p.days()
	conditions := []string{b.ofProject, between("day", firstDay, lastDay)}
	for _, filter := range p.Query.Filters {
		if filter.Key != search.NameKey {
			continue
		}
		own, translated := filter.SQL("name", b.text), filter.SQL("prometheus_name", b.text)
		if filter.Negated() {
			conditions = append(conditions, own, translated)
			continue
		}
		either := own + " OR " + translated
		if name, exact := filter.Exactly(); exact {
			if base, suffix := cutSuffix(name); suffix != "" {
				either += fmt.Sprintf(" OR type >= %d AND %s IN (name, prometheus_name)", schema.Histogram, b.text(base))
			}
		}
		conditions = append(conditions, "("+either+")")
	}
	return b.statement("SELECT metric_id, type, name, prometheus_name, unit, keys FROM metrics PREWHERE " + and(conditions...))
}

// MetricNames returns all that the query's metrics may have, or nil if they cannot be listed.
func (p *Planner) MetricNames() (names []string) {
	for _, filter := range p.Query.Filters {
		if filter.Key != search.NameKey || names != nil {
			continue
		}
		for _, name := range filter.Values() {
			base, _ := cutSuffix(name)
			names = append(names, name, base)
		}
	}
	return names
}

// Accepts is the condition of Metrics, in Go.
func (p *Planner) Accepts(f Found) bool {
	return !slices.ContainsFunc(p.Query.Filters, func(filter search.Filter) bool {
		if filter.Key != search.NameKey {
			return false
		}
		own, translated := filter.Accepts(f.Name), filter.Accepts(f.PrometheusName)
		if filter.Negated() {
			return !own || !translated
		}
		name, exact := filter.Exactly()
		base, _ := cutSuffix(name)
		return !own && !translated && (!exact || !f.Type.IsDistribution() || base != f.Name && base != f.PrometheusName)
	})
}

// Found is a row of Metrics.
type Found struct {
	Metric
	PrometheusName string
}

// suffix returns what a filter added to a distribution's name to reach one of its fields.
func (p *Planner) suffix(f Found) string {
	for _, filter := range p.Query.Filters {
		if name, exact := filter.Exactly(); exact && filter.Key == search.NameKey && name != f.Name && name != f.PrometheusName {
			_, suffix := cutSuffix(name)
			return suffix
		}
	}
	return ""
}

// Choose decides what the query reads of each metric that was found.
func (p *Planner) Choose(found []Found) []*Metric {
	var metrics []*Metric
	byID := map[schema.MetricID]*Metric{}
	for _, f := range found {
		if m := byID[f.ID]; m != nil {
			m.Keys = append(m.Keys, f.Keys...)
			continue
		}
		m := &f.Metric
		function := cmp.Or(p.Query.Function, eval.DefaultFunction(m.Type))
		m.Reading = eval.Read(m.Type, function)
		if suffix := p.suffix(f); suffix != "" {
			m.Name, m.Reading = m.Name+suffix, eval.ReadField(fieldSuffixes[suffix], function)
		}
		byID[m.ID], metrics = m, append(metrics, m)
	}
	return metrics
}

// Unit returns the unit of a metric's results.
func (p *Planner) Unit(m *Metric) string {
	unit := m.Unit
	switch {
	case p.Query.GroupBy != nil && p.Query.GroupBy.Function == eval.Count:
		return "{series}"
	case m.Reading.Function == eval.Count:
		return "{point}"
	case m.Type.IsDistribution() && m.Reading.Field == eval.Value:
		unit = "{observation}"
	}
	if m.Reading.Function == eval.Rate {
		return cmp.Or(unit, "1") + "/" + model.Duration(p.Query.Per).String()
	}
	return unit
}
