package execute

import (
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

// noteUse records the metrics that the query names or, if it names none, those of its series.
// So an alert on errors uses its metric also while no series passes its filters.
func (e *execution) noteUse() {
	labels := make(usage.Labels, 0, 8)
	for leaf := range e.Query.Filters.Leaves() {
		if leaf.Key != search.NameKey {
			labels = labels.With(usage.LabelOf(leaf.Key))
		}
	}
	if by := e.Query.GroupBy; by != nil {
		for _, key := range by.Keys {
			labels = labels.With(usage.LabelOf(key))
		}
	}
	if len(e.metrics) == 1 && len(e.series) > 0 || e.Query.Filters.Names() != nil {
		for _, m := range e.metrics {
			e.source.Usage.Note(e.Project, m.ID, labels)
		}
		return
	}
	noted := map[*plan.Metric]bool{}
	for i, s := range e.series {
		if (i == 0 || s.Metric != e.series[i-1].Metric) && !noted[s.Metric] {
			noted[s.Metric] = true
			e.source.Usage.Note(e.Project, s.Metric.ID, labels)
		}
	}
}
