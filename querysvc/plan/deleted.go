package plan

import (
	"slices"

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
	return slices.ContainsFunc(p.CutsOf(s.Metric), func(at schema.UnixMilli) bool { return head.Start < at.Nano() && at < head.First }) ||
		p.mayHaveLost(s.Metric) && p.deleted.LostBefore(p.Project.Owner(), s.ID(), head.Start, head.First)
}

// CutsOf returns the times at which a metric's chains are cut.
func (p *Planner) CutsOf(m *Metric) []schema.UnixMilli {
	if p.Cuts == nil || !m.Reading.Increments {
		return nil
	}
	return p.Cuts(m.ID)
}

// NeedsRows keeps a metric from being computed in SQL, which knows nothing of deletes, cuts, revisions or the lake.
func (p *Planner) NeedsRows(m *Metric) bool {
	return p.Project.Side() != schema.Main || p.mayHaveLost(m) || len(p.CutsOf(m)) > 0
}

func (p *Planner) mayHaveLost(m *Metric) bool {
	return p.deleted != nil && m.Reading.Increments && p.deleted.Has(p.Project.Owner(), m.ID)
}
