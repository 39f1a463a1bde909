package promstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/metadata"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var prometheusTypes = map[schema.MetricType]model.MetricType{
	schema.Gauge: model.MetricTypeGauge, schema.UpDownCounter: model.MetricTypeGauge, schema.Counter: model.MetricTypeCounter,
	schema.Histogram: model.MetricTypeHistogram, schema.ExponentialHistogram: model.MetricTypeHistogram, schema.Summary: model.MetricTypeSummary,
}

// Metadata returns what was said of each metric within retention, newest first,
// by Prometheus's name for it. If a name is given, as translated or as sent, it
// returns only that metric's. It reads ClickHouse, and so needs the buffer flushed.
func (s *Store) Metadata(ctx context.Context, name string) (map[string][]metadata.Metadata, error) {
	byName := map[string][]metadata.Metadata{}
	if s.members == nil {
		return byName, s.addMetadata(ctx, name, byName)
	}
	for i := range s.members {
		if err := s.members[i].addMetadata(ctx, name, byName); err != nil {
			return nil, err
		}
	}
	return byName, nil
}

func (s *Store) addMetadata(ctx context.Context, name string, byName map[string][]metadata.Metadata) error {
	var (
		kind                     proto.ColUInt8
		family, word, unit, help proto.ColStr
	)
	newest, described := s.Project, []schema.Project{s.Project}
	if s.Aggregates.Book(s.Project) != nil {
		// Aggregates outlive what is said of their raw points.
		newest = s.Project.At(schema.Discarded)
		described = append(newest.Shown(), s.Project.At(schema.Sums))
	}
	if err := s.Sync(ctx, newest, schema.QueryLimit); err != nil {
		return err
	}
	statement := plan.Metadata(described, s.horizon().Hour().Day(), name)
	return storage.EachRow(ctx, s.ClickHouse, statement, func(i int) error {
		said := metadata.Metadata{
			Type: cmp.Or(prometheusTypes[schema.MetricType(kind[i])], model.MetricType(word.Row(i))), Unit: unit.Row(i), Help: help.Row(i),
		}
		if name := family.Row(i); !slices.Contains(byName[name], said) {
			byName[name] = append(byName[name], said)
		}
		return nil
	}, &family, &kind, &word, &unit, &help)
}
