package series

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Sought asks for a chain's first or last point from one time to another. A chain is a series' cumulative points of one start.
type Sought struct {
	schema.SeriesID
	Type     schema.MetricType
	Start    schema.UnixNano
	From, To schema.UnixMilli
	// Found is nil unless there is one.
	Found *Point
}

// Take looks among the series' runs for its first point, or its last.
func (s *Sought) Take(runs []Run, wantsLast bool) {
	for _, r := range runs {
		first, end := r.Before(s.From), r.Before(s.To+1)
		if r.Start != s.Start || r.Flags&(schema.OwnIncrement|schema.Stale) != 0 || first >= end {
			continue
		}
		if wantsLast {
			first = end - 1
		}
		r.Keep(first, first+1)
		for _, p := range r.Points() {
			if s.Found == nil || p.Compare(s.Found) > 0 == wantsLast {
				s.Found = new(p.Copy(nil))
			}
		}
	}
}

// Compare is the order in which a query takes a series' points. NaN comes last, as ClickHouse sorts it.
func (p *Point) Compare(other *Point) int {
	order := cmp.Or(cmp.Compare(p.Time.Milli(), other.Time.Milli()), cmp.Compare(p.Start, other.Start),
		cmp.Compare(-other.Flags.Number(other.Value), -p.Flags.Number(p.Value)))
	if order == 0 && (p.Flags|other.Flags)&schema.Float == 0 {
		order = cmp.Compare(p.Value, other.Value)
	}
	if order == 0 && p.Distribution != nil {
		return cmp.Compare(-other.Sum, -p.Sum)
	}
	return order
}

// Copy returns the point in memory of its own, for which it may reuse that of a distribution.
func (p *Point) Copy(reuse *schema.Distribution) Point {
	if p.Distribution == nil {
		return *p
	} else if reuse == nil {
		reuse = new(schema.Distribution)
	}
	bounds := reuse.Bounds
	if !slices.Equal(bounds, p.Bounds) {
		bounds = slices.Clone(p.Bounds)
	}
	reuse.CopyFrom(p.Distribution)
	reuse.Bounds = bounds
	return Point{p.Point, reuse}
}
