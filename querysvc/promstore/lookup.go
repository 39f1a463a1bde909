package promstore

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
)

// LabelNames implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelNames(ctx context.Context, _ *promstorage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	streams, err := r.streams(ctx, newSelector(matchers))
	names, seen := map[string]bool{}, map[*labels.Label]bool{}
	for i := range streams {
		for _, layer := range streams[i].layers() {
			// Many series share a layer.
			if len(layer) == 0 || seen[&layer[0]] {
				continue
			}
			seen[&layer[0]] = true
			for _, l := range layer {
				names[l.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names)), nil, err
}

// LabelValues implements storage.LabelQuerier. It leaves any limit to its caller.
func (r *Range) LabelValues(ctx context.Context, name string, _ *promstorage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	streams, err := r.streams(ctx, newSelector(matchers))
	name, values := AskedName(name), map[string]bool{}
	for i := range streams {
		values[streams[i].layers().get(name)] = true
	}
	delete(values, "")
	return slices.Sorted(maps.Keys(values)), nil, err
}
