package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
)

// Floats is a selection whose series are all plain numbers of one name.
type Floats struct {
	selection
}

// Floats returns nil if the selector may yield native histograms or several names.
func (r *Range) Floats(ctx context.Context, matchers []*labels.Matcher) (*Floats, error) {
	sel := newSelector(matchers)
	named, err := r.families(ctx, sel)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	if sel.accepts(targetInfoName, targetInfoName) {
		names[targetInfoName] = true
	}
	for _, src := range named {
		for _, f := range src.families {
			if names[f.name[0].Value] = true; f.part == wholeHistogram || len(names) > 1 {
				return nil, nil
			}
		}
	}
	selected, err := r.selectSeries(ctx, sel)
	return &Floats{selected}, err
}

// Labels returns those of each series.
func (f *Floats) Labels() []labels.Labels {
	all := make([]labels.Labels, len(f.all))
	for i, s := range f.all {
		all[i] = s.labels
	}
	return all
}

// Each loads batches of series side by side. For each batch it asks newVisitor
// for a function, which gets a series' index and samples, valid only during the call.
func (f *Floats) Each(ctx context.Context, newVisitor func() func(index int, samples eval.Samples)) error {
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(execute.AtOnce())
	next := 0
	for batch := range slices.Chunk(f.all, min(f.batchSize(), max(len(f.all)/execute.AtOnce()+1, minParallelSeries))) {
		first := next
		next += len(batch)
		running.Go(func() error {
			l := &loader{Range: f.Range, ctx: ctx, selector: f.selector}
			defer l.unload()
			if err := l.load(batch); err != nil {
				return err
			}
			visit := newVisitor()
			var flat eval.Samples
			for i, s := range batch {
				flat.Times, flat.Values = flat.Times[:0], flat.Values[:0]
				for _, one := range s.samples.all {
					if !value.IsStaleNaN(one.value) {
						flat.Times, flat.Values = append(flat.Times, one.time), append(flat.Values, one.value)
					}
				}
				if visit(first+i, flat); ctx.Err() != nil {
					return ctx.Err()
				}
			}
			return nil
		})
	}
	return running.Wait()
}
