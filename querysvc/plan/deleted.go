package plan

import (
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Deleted knows which chains have lost points to a delete.
type Deleted interface {
	Has(project schema.Project, metric schema.MetricID) bool
	LostBefore(project schema.Project, id schema.SeriesID, start schema.UnixNano, at schema.UnixMilli) bool
}

// After tells the planner of deletes. With nil there were none.
func (p *Planner) After(deleted Deleted) *Planner {
	p.deleted = deleted
	return p
}

// lostPredecessor reports whether a chain's first point only seems to be that.
func (p *Planner) lostPredecessor(s *Series, head eval.Head) bool {
	return p.MayHaveLost(s.Metric) && p.deleted.LostBefore(p.Project, schema.SeriesID{Metric: s.Metric.ID, Resource: s.Resource, Attributes: s.Attributes}, head.Start, head.First)
}

// MayHaveLost keeps a metric's increments from being computed in SQL, which knows nothing of deletes.
func (p *Planner) MayHaveLost(m *Metric) bool {
	return p.deleted != nil && m.Reading.Increments && p.deleted.Has(p.Project, m.ID)
}
