package promstore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
)

// Series returns something of each series that a selector accepts, in no order.
// convert runs on several workers.
func Series[T any](ctx context.Context, r *Range, matchers []*labels.Matcher, convert func(worker int, set labels.Labels) T) ([]T, error) {
	found, err := r.present(ctx, matchers)
	if err == nil {
		err = r.store.Turn.Series(len(found.all))
	}
	if err != nil {
		return nil, err
	}
	const part = 128
	all := make([]T, len(found.all))
	return all, eval.ParallelParts(ctx, len(all), part, eval.Workers, func(_ context.Context, worker, first, end int) error {
		flat, bytes := flattener{Projection: Everything}, int64(0)
		for i := first; i < end; i++ {
			set := flat.labels(found.all[i])
			all[i], bytes = convert(worker, set), bytes+ShownBytes(set)
		}
		return r.store.Turn.Memory(bytes)
	})
}

func (r *Range) present(ctx context.Context, matchers []*labels.Matcher) (streams, error) {
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if err != nil {
		return streams{}, err
	}
	return r.presentOf(ctx, sel, of)
}

func (r *Range) presentOf(ctx context.Context, sel *selector, of named) (streams, error) {
	found, err := r.streams(ctx, sel, of, false)
	found.all = slices.DeleteFunc(found.all, func(s stream) bool { return !r.tier.IsPresent(s.Series) })
	return found, cmp.Or(err, r.check())
}

// examples returns streams that have all the names and bounds' labels of some
// metrics between them, without meeting every series. The hot store must hold the range.
func (r *Range) examples(ctx context.Context, wanted func(*index.Metric) bool) ([]stream, error) {
	examples, err := r.inMemory().Examples(ctx, wanted)
	if err != nil {
		return nil, err
	}
	metrics := make([]*index.Metric, len(examples))
	for i, s := range examples {
		metrics[i] = s.Metric
	}
	of := (&selector{}).among(metrics)
	found, err := r.streamsOf(ctx, examples, of, nil)
	// Where an example lacks a family, another series may have it.
	shown := map[family]bool{}
	for _, s := range found.all {
		shown[s.family] = true
	}
	for _, example := range examples {
		for _, f := range of.families[example.Metric.ID] {
			if !shown[f] && err == nil {
				var more streams
				more, err = r.present(ctx, []*labels.Matcher{labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, f.name)})
				found.all = append(found.all, more.all...)
			}
		}
	}
	return found.all, err
}

func anyMetric(*index.Metric) bool { return true }

// canList reports whether the hot store's inverted index has a look-up's answer.
func (r *Range) canList(matchers []*labels.Matcher) bool {
	return len(matchers) == 0 && r.only == nil && r.inMemory() != nil && r.From <= r.To
}

// LabelNames implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelNames(ctx context.Context, _ *promstorage.LabelHints, matchers ...*labels.Matcher) (names []string, _ annotations.Annotations, err error) {
	defer r.store.Turn.Rewind(r.store.Turn.Mark())
	if all, is := r.tier.(across); is {
		names, err = all.labelNames(ctx, matchers)
		return names, nil, err
	}
	if d, newer := r.directory(matchers); d != nil {
		var more []string
		if names, err = d.labelNames(ctx); err == nil && newer != nil {
			more, _, err = newer.LabelNames(ctx, nil)
		}
		return sortedOnce(append(names, more...)), nil, err
	}
	var found streams
	if !r.canList(matchers) {
		found, err = r.forLabels("", matchers).present(ctx, matchers)
		names = attributeNames(found.all)
	} else if found.all, err = r.examples(ctx, hasShape); err == nil {
		var bare []*index.Series
		if names, err = r.inMemory().LabelNames(ctx); len(names) == 0 && err == nil {
			bare, err = r.inMemory().Examples(ctx, anyMetric)
		}
		if len(names)+len(bare) > 0 {
			names = append(names, model.MetricNameLabel)
		}
	}
	var shown [parts]bool
	for _, s := range found.all {
		if !shown[s.part] {
			shown[s.part], names = true, append(names, model.MetricNameLabel, cmp.Or(boundLabelOf[s.part], model.MetricNameLabel))
		}
	}
	return sortedOnce(names), nil, err
}

func attributeNames(all []stream) []string {
	names := map[string]bool{}
	var naming index.Naming
	note := func(set *index.Set) struct{} {
		if set.Labels[naming].Range(func(l labels.Label) { names[l.Name] = true }); naming == index.Translated {
			set.Target.Range(func(l labels.Label) { names[l.Name] = true })
		}
		return struct{}{}
	}
	var seen [2][2]index.Memo[struct{}]
	var member *index.Member
	for _, s := range all {
		if naming = s.Metric.Naming; s.Member != member {
			member = s.Member
			seen[naming][0].Get(s.Resource, note)
		}
		seen[naming][1].Get(s.Own, note)
	}
	return slices.Collect(maps.Keys(names))
}

func sortedOnce(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// LabelValues implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelValues(ctx context.Context, name string, _ *promstorage.LabelHints, matchers ...*labels.Matcher) (values []string, _ annotations.Annotations, err error) {
	defer r.store.Turn.Rewind(r.store.Turn.Mark())
	if all, is := r.tier.(across); is {
		values, err = all.labelValues(ctx, name, matchers)
		return values, nil, err
	}
	isPlain, isListed := name == index.AskedName(name) && !slices.Contains(boundLabelOf[:], name), false
	d, newer := r.directory(matchers)
	if d != nil && (isPlain || name == model.MetricNameLabel) {
		values, isListed, err = d.labelValues(ctx, name)
	}
	switch {
	case err != nil, isListed && newer == nil:
	case isListed:
		var more []string
		more, _, err = newer.LabelValues(ctx, name, nil)
		values = append(values, more...)
	case r.canList(matchers) && name == model.MetricNameLabel:
		var examples []stream
		examples, err = r.examples(ctx, anyMetric)
		for _, s := range examples {
			values = append(values, s.name)
		}
	case r.canList(matchers) && isPlain:
		values, err = r.inMemory().LabelValues(ctx, name)
	default:
		var found streams
		found, err = r.forLabels(name, matchers).present(ctx, matchers)
		groups, groupOf := found.Group(Projection{Names: sortedOnce([]string{name, index.AskedName(name)})})
		seen := make([]bool, len(groups.Labels))
		for i, g := range groupOf {
			if !seen[g] {
				seen[g], values = true, append(values, found.all[i].label(name))
			}
		}
	}
	return slices.DeleteFunc(sortedOnce(values), func(value string) bool { return value == "" }), nil, err
}
