package promstore

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ErrIrregular ends a read of histograms that only Prometheus's engine can make sense of.
var ErrIrregular = errors.New("the histograms are irregular")

// Histograms returns nil unless the selector yields native histograms of one name, and nothing else.
func (r *Range) Histograms(ctx context.Context, matchers []*labels.Matcher) (*Selection, error) {
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if names, _ := of.names(); err != nil || names != 1 || slices.ContainsFunc(of.metrics, func(m *index.Metric) bool { return m.Type != schema.ExponentialHistogram }) {
		return nil, err
	}
	return r.selection(ctx, sel, of)
}

// EachHistogram visits every series, on several workers, without its stale
// markers. The histograms are valid only during the call.
func (s *Selection) EachHistogram(ctx context.Context, p Purpose, visit func(worker, index int, h *eval.Histograms) error) error {
	if len(s.merged) > 0 {
		return ErrIrregular
	}
	readers := eval.NewPerWorker(func() *histogramReader { return &histogramReader{} })
	return s.eachLoaded(ctx, p, func(worker, first int, l *loader) error {
		r := readers.Of(worker)
		for i, place := range l.places {
			runs, apart := l.batch.Of(int(place))
			if !apart || !r.read(runs, s.all[first+i].Metric.Naming == index.AsSent) {
				return ErrIrregular
			}
			if err := cmp.Or(visit(worker, first+i, &r.Histograms), context.Cause(ctx)); err != nil {
				return err
			}
		}
		return nil
	})
}

type histogramReader struct {
	eval.Histograms
	counts []float64
}

func (r *histogramReader) read(runs []series.Run, verbatim bool) bool {
	r.Times, r.Values, r.All, r.counts, r.Version = r.Times[:0], r.Values[:0], r.All[:0], r.counts[:0], r.Version+1
	r.Counts = r.Counts[:0]
	for i := range runs {
		run := &runs[i]
		if run.Flags&schema.Stale != 0 {
			continue
		}
		areDeltas := run.Flags&schema.Delta != 0
		if run.Flags&schema.GaugeHistogram != 0 || len(r.All) > 0 && areDeltas != r.AreDeltas {
			return false
		}
		r.Times, r.Counts, r.AreDeltas = run.AppendTimes(r.Times), run.AppendCounts(r.Counts), areDeltas
		for _, p := range run.Points() {
			isCustom := p.Scale == schema.CustomBuckets
			if !isCustom && (p.Scale < histogram.ExponentialSchemaMin || !verbatim && isBeyondFloats(p.Distribution)) {
				return false
			}
			var d eval.Dense
			d, r.counts = eval.NewDense(r.counts, p.Point, p.Distribution)
			if isCustom {
				d.Bounds = p.Bounds
			} else {
				d.Threshold = zeroThreshold(verbatim, p.Distribution)
			}
			r.All, r.Values = append(r.All, d), append(r.Values, d.Count)
		}
	}
	return true
}
