package promstore

import (
	"context"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// PushDown returns the job that computes a purpose in ClickHouse, or nil if that is left to Each. The job's series are the selection's.
func (s *Selection) PushDown(ctx context.Context, to *pushdown.Translator, p Purpose) (*pushdown.Job, error) {
	from, isCold := s.tier.(*cold)
	if !isCold || from.newer != nil || !s.Project.Side().IsStaged() || len(s.merged) > 0 || !to.Knows(p.Function) ||
		s.From < s.store.Horizons(s.Project).Points { // There only rollups are left.
		return nil, nil
	}
	q := pushdown.Query{Scan: s.Scan, Series: make([]schema.SeriesID, len(s.all)), Function: p.Function, Windows: p.Windows}
	var metrics []*index.Metric
	for i, one := range s.all {
		if one.part != wholeNumber || one.Metric == index.TargetInfo {
			return nil, nil
		}
		if q.Series[i] = one.ID(); !slices.Contains(metrics[max(len(metrics)-1, 0):], one.Metric) {
			metrics = append(metrics, one.Metric)
		}
	}
	takes, err := to.Takes(ctx, q)
	if !takes || err != nil {
		return nil, err
	}
	q.HasDeltas, err = from.HasDeltas(ctx, metrics)
	return &pushdown.Job{Translator: to, Query: q, ClickHouse: s.store.ClickHouse, Turn: s.store.Turn}, err
}
