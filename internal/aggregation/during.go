package aggregation

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Takes reports whether some of a time, both ends included, is in the rule's life.
func (r *Timed) Takes(from, to schema.UnixMilli) bool {
	return max(from, r.After+1) <= min(to, r.Through)
}

// MayHave reports whether a rule may have sent points of some time to a staged side.
func (m *Metric) MayHave(side schema.Side, from, to schema.UnixMilli) bool {
	return from.Hour().Day() <= m.LastDay && slices.ContainsFunc(m.Rules(), func(r *Timed) bool { return r.Side() == side && r.Takes(from, to) })
}

// Having returns the metrics that MayHave such points, among those of some names or, if those are nil, all.
func (k *Keeper) Having(name schema.Project, names []string, side schema.Side, from, to schema.UnixMilli) []*Metric {
	return slices.DeleteFunc(k.Metrics(name.Owner(), names), func(m *Metric) bool { return !m.MayHave(side, from, to) })
}

// LastEnd returns the time of the last point of some metrics' aggregates that a raw point up to a time is in.
func LastEnd(metrics []*Metric, to schema.UnixMilli) schema.UnixMilli {
	last := to
	for _, m := range metrics {
		for _, r := range m.Rules() {
			last = max(last, min(r.End(to), schema.QueryLimit))
		}
	}
	return last
}

// IDs returns those of some metrics, as a set.
func IDs(metrics []*Metric) map[schema.MetricID]bool {
	ids := make(map[schema.MetricID]bool, len(metrics))
	for _, m := range metrics {
		ids[m.ID] = true
	}
	return ids
}
