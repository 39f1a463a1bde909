package promstore

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
)

// Series returns the labels of those that a selector accepts, in no order.
func (r *Range) Series(ctx context.Context, matchers []*labels.Matcher) (all []labels.Labels, err error) {
	found, err := r.present(ctx, matchers)
	flat := flattener{Projection: Everything}
	for _, s := range found.all {
		all = append(all, flat.labels(s))
	}
	return all, err
}

func (r *Range) present(ctx context.Context, matchers []*labels.Matcher) (streams, error) {
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if err != nil {
		return streams{}, err
	}
	found, err := r.streams(ctx, sel, of)
	found.all = slices.DeleteFunc(found.all, func(s stream) bool { return !r.tier.IsPresent(s.Series) })
	return found, err
}

// examples returns streams that have all the range's names and bounds' labels
// between them, without meeting every series. The hot store must hold the range.
func (r *Range) examples(ctx context.Context) ([]stream, error) {
	var examples []*index.Series
	of, err := r.named(ctx, &selector{})
	if err == nil {
		err = r.inMemory().Directory(func(d index.Directory) { examples = d.Examples() })
	}
	if err != nil {
		return nil, err
	}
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

// canList reports whether the hot store's inverted index has a look-up's answer.
func (r *Range) canList(matchers []*labels.Matcher) bool {
	return len(matchers) == 0 && r.inMemory() != nil && r.From <= r.To
}

// LabelNames implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelNames(ctx context.Context, _ *promstorage.LabelHints, matchers ...*labels.Matcher) (names []string, _ annotations.Annotations, err error) {
	var found streams
	if !r.canList(matchers) {
		found, err = r.present(ctx, matchers)
	} else if found.all, err = r.examples(ctx); err == nil {
		err = r.inMemory().Directory(func(d index.Directory) { names = d.LabelNames() })
	}
	more := map[string]bool{}
	var naming index.Naming
	note := func(set *index.Set) struct{} {
		if set.Labels[naming].Range(func(l labels.Label) { more[l.Name] = true }); naming == index.Translated {
			set.Target.Range(func(l labels.Label) { more[l.Name] = true })
		}
		return struct{}{}
	}
	var seen [2][2]index.Memo[struct{}]
	var before stream
	for _, s := range found.all {
		if s.face != before.face {
			more[model.MetricNameLabel], more[boundLabelOf[s.part]] = true, true
		}
		if naming = s.Metric.Naming; before.Series == nil || s.Member != before.Member {
			seen[naming][0].Get(s.Resource, note)
		}
		seen[naming][1].Get(s.Own, note)
		before = s
	}
	delete(more, "")
	return sortedOnce(slices.AppendSeq(names, maps.Keys(more))), nil, err
}

func sortedOnce(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// LabelValues implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelValues(ctx context.Context, name string, _ *promstorage.LabelHints, matchers ...*labels.Matcher) (values []string, _ annotations.Annotations, err error) {
	switch isPlain := name == index.AskedName(name) && !slices.Contains(boundLabelOf[:], name); {
	case r.canList(matchers) && name == model.MetricNameLabel:
		var examples []stream
		examples, err = r.examples(ctx)
		for _, s := range examples {
			values = append(values, s.name)
		}
	case r.canList(matchers) && isPlain:
		err = r.inMemory().Directory(func(d index.Directory) { values = d.LabelValues(name) })
	default:
		var found streams
		found, err = r.present(ctx, matchers)
		groups, groupOf := found.group(Projection{Names: sortedOnce([]string{name, index.AskedName(name)})})
		seen := make([]bool, len(groups.Labels))
		for i, g := range groupOf {
			if !seen[g] {
				seen[g], values = true, append(values, found.all[i].label(name))
			}
		}
	}
	return slices.DeleteFunc(sortedOnce(values), func(value string) bool { return value == "" }), nil, err
}
