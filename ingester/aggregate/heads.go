package aggregate

import (
	"context"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// everything is the side whose reads show all of a project's points.
const everything = schema.Discarded

// verdict is what is known of the time before a head.
type verdict struct {
	head
	series.Sought
	// earliest is the first point of its resource.
	earliest schema.UnixMilli
}

// mayFollow reports whether the chain can have had a point that memory has not met.
func (v *verdict) mayFollow() bool { return max(v.From, v.earliest) <= v.To }

// resolve adds the increments of the heads in windows that end by some time. Its caller has the metrics' turns.
func (s *Service) resolve(ctx context.Context, p *project, metrics []*metric, through schema.UnixMilli) error {
	verdicts, counts := []*verdict(nil), make([]int, len(metrics))
	p.mutex.Lock()
	for i, m := range metrics {
		for _, h := range m.heads {
			if h.window.end <= through {
				verdicts, counts[i] = append(verdicts, &verdict{head: h, Sought: series.Sought{SeriesID: h.id, Type: m.kind, Start: h.Start, To: h.through}}), counts[i]+1
			}
		}
	}
	p.mutex.Unlock()
	if verdicts == nil {
		return nil
	}
	horizons := map[*aggregation.Timed]schema.UnixMilli{}
	for _, v := range verdicts {
		if _, known := horizons[v.rule]; !known {
			horizons[v.rule] = s.horizon(p.name, v.rule)
		}
		if v.From, v.earliest = horizons[v.rule], aggregation.Always; v.Point.Start.Milli() <= v.Time.Milli() {
			v.From = max(v.From, v.Point.Start.Milli())
		}
	}
	if err := s.lookBack(ctx, p.name, verdicts, horizons); err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, m := range metrics {
		for _, v := range verdicts[:counts[i]] {
			before := v.Found
			if before == nil && !v.isWhole(p.name, s.Deletes, v.earliest, horizons[v.rule]) {
				before = &v.Point
			}
			v.window.sum.AddIncrement(m.kind, &v.Point, before, &p.scratch)
			v.window.waiting--
		}
		// Only a holder of the turn removes heads, so these are still the first of their kind.
		left := counts[i]
		m.heads, verdicts = slices.DeleteFunc(m.heads, func(h head) bool {
			if h.window.end > through {
				return false
			}
			left--
			return left >= 0
		}), verdicts[counts[i]:]
	}
	return nil
}

// lookBack asks only about the heads that their starts leave in doubt.
func (s *Service) lookBack(ctx context.Context, name schema.Project, verdicts []*verdict, horizons map[*aggregation.Timed]schema.UnixMilli) error {
	var (
		doubtful  []*verdict
		resources []schema.SetID
		through   = aggregation.Always
	)
	for _, v := range verdicts {
		mayFollow := v.mayFollow()
		if mayFollow {
			through = max(through, v.To)
		}
		// The resource's first point decides only if the head itself is too long after its start.
		v.earliest = v.Time.Milli()
		horizon := horizons[v.rule]
		isUnsure := v.Point.Start < eval.WholeFrom(v.earliest, horizon) && v.Point.Start >= eval.WholeFrom(aggregation.Always, horizon)
		if isUnsure {
			through = max(through, v.Point.Start.Milli()+eval.StartGrace)
		}
		if mayFollow || isUnsure {
			doubtful, resources = append(doubtful, v), append(resources, v.Resource)
		}
	}
	side := name.At(everything)
	if err := s.Ingester.Sync(ctx, side, through); err != nil || doubtful == nil {
		return err
	}
	earliest, err := s.Source.Earliest(ctx, side, resources, s.Horizons(name, time.Now()).Points)
	if err != nil {
		return err
	}
	var sought []*series.Sought
	for _, v := range doubtful {
		if first, found := earliest[v.Resource]; found {
			v.earliest = min(v.earliest, first)
		}
		if v.From = max(v.From, v.earliest); v.mayFollow() {
			sought = append(sought, &v.Sought)
		}
	}
	return s.Source.Find(ctx, side, sought, true)
}
