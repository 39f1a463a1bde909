package promstore

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// noteUse records the metrics that a selector names or, if it names none, those of its series.
// So an alert on errors uses its metric also while no series passes its matchers.
func (r *Range) noteUse(sel *selector, of named, found []stream) {
	filtered := make(usage.Labels, 0, 8)
	for _, matchers := range [...][]*labels.Matcher{sel.attributes, sel.bounds} {
		for _, m := range matchers {
			filtered = filtered.With(usage.LabelOf(m.Name))
		}
	}
	from, _ := r.tierFor(sel)
	ranges, isAcross := from.(across)
	if !isAcross {
		ranges = across{r}
	}
	if slices.ContainsFunc(sel.name, func(m *labels.Matcher) bool { return m.Type == labels.MatchEqual || len(valuesOf(m)) > 0 }) {
		for _, one := range ranges {
			for _, m := range of.metrics {
				r.store.Usage.Note(one.Project, m.ID, filtered)
			}
		}
		return
	}
	type use struct {
		in     *Range
		metric schema.MetricID
	}
	var member *index.Member
	noted := map[use]bool{}
	for _, s := range found {
		if s.Member == member {
			continue
		}
		next := use{r, s.Metric.ID}
		if member = s.Member; isAcross {
			next.in = member.Stored.(*Range)
		}
		if !noted[next] {
			noted[next] = true
			r.store.Usage.Note(next.in.Project, next.metric, filtered)
		}
	}
}
