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
	b := p.newBuilder()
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

// Found is a row of that statement.
type Found struct {
	Metric
	PrometheusName string
}

// Choose decides what the query reads. A name that is asked for exactly means
// the metrics sent under it or, if there are none, those translated to it or,
// failing that too, the count or sum of a distribution.
func (p *Planner) Choose(found []Found) []*Metric {
	var suffix string
	for _, filter := range p.Query.Filters {
		name, exact := filter.Exactly()
		if filter.Key != search.NameKey || !exact {
			continue
		}
		sentSo := func(f Found) bool { return f.Name == name }
		translatedSo := func(f Found) bool { return f.PrometheusName == name }
		if slices.ContainsFunc(found, sentSo) {
			found = slices.DeleteFunc(found, func(f Found) bool { return !sentSo(f) })
		} else if slices.ContainsFunc(found, translatedSo) {
			found = slices.DeleteFunc(found, func(f Found) bool { return !translatedSo(f) })
		} else {
			_, suffix = cutSuffix(name)
		}
	}
	var metrics []*Metric
	byID := map[schema.MetricID]*Metric{}
	for _, f := range found {
		if m := byID[f.ID]; m != nil {
			m.Keys = append(m.Keys, f.Keys...)
			continue
		}
		m := &f.Metric
		function := cmp.Or(p.Query.Function, eval.DefaultFunction(m.Type))
		if m.Reading = eval.Read(m.Type, function); suffix != "" {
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
