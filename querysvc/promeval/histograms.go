package promeval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// histogramRates is the rate or increase of some native histograms.
type histogramRates struct {
	labelled
	// each visits a series' steps in order. A visitor that reports false declines.
	each func(ctx context.Context, newVisitor func(worker, index int) rateVisitor, done func(worker, index int)) error
}

type rateVisitor = func(step int, change *eval.Dense, factor float64) bool

// rates declines any other expression.
func (e *evaluation) rates(ctx context.Context, expression parser.Expr, steps eval.Grid) (histogramRates, error) {
	name, window := promstore.RangeCall(expression)
	function := eval.RangeFunctions[name]
	if !function.SumsDeltas || !isOurs(window.VectorSelector.(*parser.VectorSelector)) {
		return histogramRates{}, errDeclined
	}
	selector := window.VectorSelector.(*parser.VectorSelector)
	grid := windows(steps, selector.OriginalOffset.Milliseconds(), window.Range.Milliseconds())
	read, err := e.store.Range(int64(grid.From())+1, int64(grid.To()), selector.LabelMatchers)
	if err != nil {
		return histogramRates{}, err
	}
	selected, err := read.Histograms(ctx, selector.LabelMatchers)
	if selected == nil || err != nil || selected.MayClash {
		return histogramRates{}, cmp.Or(err, errDeclined)
	}
	return histogramRates{nameless{selected}, func(ctx context.Context, newVisitor func(worker, index int) rateVisitor, done func(worker, index int)) error {
		appliers := eval.NewPerWorker(func() *eval.Applier { return eval.NewApplier(function, 0, grid, 0) })
		err := selected.EachHistogram(ctx, promstore.Purpose{Function: name, Windows: grid}, func(worker, index int, h *eval.Histograms) error {
			ours := appliers.Of(worker).ApplyToHistograms(h, newVisitor(worker, index))
			if done(worker, index); !ours {
				return errDeclined
			}
			return nil
		})
		if errors.Is(err, promstore.ErrIrregular) {
			return errDeclined
		}
		return err
	}}, nil
}

// histogramField is histogram_count or histogram_sum of a rate.
func (e *evaluation) histogramField(call *parser.Call, steps eval.Grid) step {
	isSum := call.Func.Name == "histogram_sum"
	return func(ctx context.Context) (vector, error) {
		rates, err := e.rates(ctx, call.Args[0], steps)
		buffers := eval.NewPerWorker(func() *[]float64 { return new(make([]float64, steps.Windows)) })
		return vector{rates.labelled, func(ctx context.Context, visit visitor) error {
			return rates.each(ctx, func(worker, _ int) rateVisitor {
				values := *buffers.Of(worker)
				fill(values, eval.Absent)
				return func(step int, change *eval.Dense, factor float64) bool {
					if values[step] = change.Count * factor; isSum {
						values[step] = change.Sum * factor
					}
					return true
				}
			}, func(worker, index int) { visit(worker, index, *buffers.Of(worker)) })
		}}, err
	}
}

// tryHistograms computes a rate of native histograms, or a sum of those, for
// the engine to go on from. It reports false for any other expression.
func (e *evaluation) tryHistograms(ctx context.Context, expression parser.Expr, steps eval.Grid) ([]storage.Series, bool, error) {
	by := promstore.Everything
	if outer, is := promstore.WithoutParentheses(expression).(*parser.AggregateExpr); is && outer.Op == parser.SUM {
		expression, by = outer.Expr, projection(outer.Grouping, outer.Without)
	}
	mark := e.store.Turn.Mark()
	rates, err := e.rates(ctx, expression, steps)
	var all []storage.Series
	if err == nil {
		all, err = e.sumHistograms(ctx, rates, by, steps)
	}
	if errors.Is(err, errDeclined) {
		e.store.Turn.Rewind(mark)
		return nil, false, nil
	}
	return all, err == nil, err
}

func (e *evaluation) sumHistograms(ctx context.Context, rates histogramRates, by promstore.Projection, steps eval.Grid) ([]storage.Series, error) {
	// A histogram takes about as much as this many numbers, beside its buckets.
	const overhead = 32
	type sum struct {
		sync.Mutex
		steps []eval.Dense
	}
	groups, groupOf := rates.Group(by)
	sums := make([]sum, len(groups.Labels))
	err := rates.each(ctx, func(_, index int) rateVisitor {
		into := &sums[groupOf[index]]
		return func(step int, change *eval.Dense, factor float64) bool {
			into.Lock()
			defer into.Unlock()
			grown := 0
			if into.steps == nil {
				into.steps, grown = make([]eval.Dense, steps.Windows), overhead*steps.Windows
			}
			d := &into.steps[step]
			grown -= d.Buckets()
			ours := d.Add(change, factor)
			grown += d.Buckets()
			return ours && (grown == 0 || e.fits(grown, numberBytes))
		}
	}, func(int, int) {})
	if err != nil {
		return nil, err
	}
	var all []storage.Series
	for g := range sums {
		if of := sums[g].steps; of != nil {
			all = append(all, promstore.ComputedHistograms(groups.Labels[g], steps, func(step int) *histogram.FloatHistogram {
				if !of[step].IsSet() {
					return nil
				}
				return of[step].Native()
			}))
		}
	}
	slices.SortFunc(all, func(a, b storage.Series) int { return labels.Compare(a.Labels(), b.Labels()) })
	return all, nil
}
