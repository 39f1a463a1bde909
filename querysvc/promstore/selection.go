package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Selection is the series that a selector accepts, before their points are loaded.
type Selection struct {
	*Range
	selector *selector
	// streams has the first stream of each series, and merged any others that have its labels.
	streams
	merged map[stream][]stream
	// MayClash says that two series may have the same labels once their names are dropped.
	MayClash bool
}

func (r *Range) selection(ctx context.Context, sel *selector, of named) (*Selection, error) {
	found, err := r.streams(ctx, sel, of, true)
	if err == nil {
		err = r.store.Turn.Series(len(found.all))
	}
	if err != nil {
		return nil, err
	}
	r.noteUse(sel, of, found.all)
	names, _ := of.names()
	s := &Selection{Range: r, selector: sel, streams: found, MayClash: len(found.mayRepeat) > 0 || names > 1}
	if len(found.mayRepeat) > 0 {
		err = s.merge()
	}
	return s, err
}

// merge leaves one stream for each label set.
func (s *Selection) merge() (err error) {
	var (
		groups    Groups
		firsts    []stream
		flat      = flattener{Projection: Everything}
		name      string
		mayRepeat bool
		held      = tab{turn: s.store.Turn}
	)
	defer held.giveBack()
	s.merged = map[stream][]stream{}
	s.all = slices.DeleteFunc(s.all, func(one stream) bool {
		if one.name != name {
			name, mayRepeat = one.name, s.mayRepeat[one.name]
		}
		if !mayRepeat || err != nil {
			return false
		}
		set := flat.labels(one)
		if g := int(groups.Add(set)); g < len(firsts) {
			s.merged[firsts[g]] = append(s.merged[firsts[g]], one)
			return true
		}
		firsts, err = append(firsts, one), held.add(2*ShownBytes(set))
		return false
	})
	return err
}

// Floats returns nil if the selector may yield native histograms.
func (r *Range) Floats(ctx context.Context, matchers []*labels.Matcher) (*Selection, error) {
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if err != nil || slices.ContainsFunc(of.metrics, func(m *index.Metric) bool { return m.Type == schema.ExponentialHistogram }) {
		return nil, err
	}
	return r.selection(ctx, sel, of)
}

// Len counts the series.
func (s *Selection) Len() int { return len(s.all) }

// Name returns a series' name.
func (s *Selection) Name(i int) string { return s.all[i].name }

// Labeller returns a function that gives some of a series' labels. One goroutine may use it.
func (s *Selection) Labeller(only Projection) func(i int) labels.Labels {
	flat := &flattener{Projection: only}
	return func(i int) labels.Labels { return flat.labels(s.all[i]) }
}

// Rank orders series in no useful way, but in the same way wherever their points lie.
func (s *Selection) Rank(i int) uint64 {
	one := s.all[i]
	return uint64(one.Metric.ID) + one.Resource.ID.Low*3 + one.Own.ID.Low + uint64(one.part)<<32 + uint64(one.place)
}

// Purpose is a range function, or a selector if it has no name, and the windows that it is applied to.
type Purpose struct {
	Function string
	Windows  eval.Grid
}

// read says how far rollups can serve a purpose on all the series.
func (s *Selection) read(p Purpose) archive.Read {
	read := archive.Read{Windows: p.Windows}
	if _, isHot := s.tier.(*hot.View); isHot || len(s.merged) > 0 || p.Windows.Windows == 0 {
		return read
	}
	for i, one := range s.all {
		if i > 0 && one.Metric == s.all[i-1].Metric && one.part == s.all[i-1].part {
			continue
		}
		view, onlyEnds := rollup.ForPromQL(p.Function, one.Metric.Type)
		if i > 0 && view != read.View || view == rollup.Ends && one.part == quantilePart {
			return archive.Read{}
		}
		read.View, read.OnlyEnds = view, onlyEnds
	}
	return read
}

// cuts divides the series into batches, and returns where each begins and the last ends.
func (s *Selection) cuts(ctx context.Context, p Purpose) (cuts []int, from prepared, err error) {
	var firsts []int
	stored := len(s.all)
	if s.faces > 1 {
		for i, one := range s.all {
			if i == 0 || one.Series != s.all[i-1].Series {
				firsts = append(firsts, i)
			}
		}
		stored = len(firsts)
	}
	if from, err = prepare(ctx, s.tier, s.read(p), stored); err != nil {
		return nil, from, err
	}
	for at := 0; at < stored; at += from.size {
		if firsts == nil {
			cuts = append(cuts, at)
		} else {
			cuts = append(cuts, firsts[at])
		}
	}
	return append(cuts, len(s.all)), from, nil
}

// eachLoaded loads one batch after another on each worker, and visits it with the index of its first series.
func (s *Selection) eachLoaded(ctx context.Context, p Purpose, visit func(worker, first int, l *loader) error) error {
	cuts, from, err := s.cuts(ctx, p)
	if err != nil {
		return err
	}
	loaders := eval.NewPerWorker(func() *loader { return &loader{Selection: s, source: from, batch: series.NewBatch()} })
	defer loaders.Each(func(l *loader) { l.batch.Release() })
	return eval.Parallel(ctx, len(cuts)-1, from.atOnce, func(ctx context.Context, worker, task int) error {
		l := loaders.Of(worker)
		if err := l.load(ctx, s.all[cuts[task]:cuts[task+1]]); err != nil {
			return err
		}
		return visit(worker, cuts[task], l)
	})
}

// loader holds the runs of some of a selection's series.
type loader struct {
	*Selection
	source source
	batch  *series.Batch
	stored []*index.Series
	// places has that of each series' first stream in the batch. Its others come next.
	places []int32
}

func (l *loader) load(ctx context.Context, all []stream) error {
	l.stored, l.places = l.stored[:0], l.places[:0]
	for _, one := range all {
		if last := len(l.stored) - 1; last < 0 || l.stored[last] != one.Series {
			l.stored = append(l.stored, one.Series)
		}
		if l.places = append(l.places, int32(len(l.stored)-1)); len(l.merged) > 0 {
			for _, other := range l.merged[one] {
				l.stored = append(l.stored, other.Series)
			}
		}
	}
	l.batch.Reset()
	err := l.source.Load(ctx, l.stored, l.batch)
	l.batch.Sort(len(l.stored))
	if err != nil {
		return err
	}
	return l.store.Turn.Points(l.batch.Points())
}

// settled fills samples with the points of a loaded series whose flags are as wanted in the bits of a mask.
func (l *loader) settled(into *samples, one stream, place int, mask, wanted schema.Flags) error {
	into.all, into.histograms, into.side = into.all[:0], nil, l.Project.Side()
	for i, each := range append([]stream{one}, l.merged[one]...) {
		runs, apart := l.batch.Of(place + i)
		for j := range runs {
			if runs[j].Flags&mask != wanted {
				continue
			}
			if err := into.add(each, &runs[j], !apart || len(l.merged[one]) > 0); err != nil {
				return err
			}
		}
	}
	return into.settle()
}
