package promstore

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/schema"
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

var prometheusTypes = map[schema.MetricType]model.MetricType{
	schema.Gauge: model.MetricTypeGauge, schema.UpDownCounter: model.MetricTypeGauge, schema.Counter: model.MetricTypeCounter,
	schema.Histogram: model.MetricTypeHistogram, schema.ExponentialHistogram: model.MetricTypeHistogram, schema.Summary: model.MetricTypeSummary,
}

// Metadata returns what was said of each metric, by its translated name. If a
// name is given, as translated or as sent, it returns only that metric's.
func (r *Range) Metadata(ctx context.Context, name string) (map[string][]metadata.Metadata, error) {
	metrics, err := r.metrics(ctx)
	byName := map[string][]metadata.Metadata{}
	for _, m := range metrics {
		said := metadata.Metadata{Type: prometheusTypes[m.Type], Unit: m.Unit, Help: m.description}
		if (name == "" || name == m.prometheusName || name == m.Name) && !slices.Contains(byName[m.prometheusName], said) {
			byName[m.prometheusName] = append(byName[m.prometheusName], said)
		}
	}
	return byName, err
}
