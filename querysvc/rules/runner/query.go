package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
)

// query returns the rule's results in its own project.
func (r *rule) query(ctx context.Context, at time.Time) (samples promql.Vector, err error) {
	queries, project := r.group.runner.Queries, r.group.key.Project
	if r.JSON == nil {
		return queries.PromQL(ctx, project, r.Expr, at)
	}
	results, err := queries.JSON(ctx, r.JSON.Request(project, at))
	for _, result := range results {
		if point := result.Windows[0]; point.Weight != 0 && r.JSON.Keeps(point.Value.Float) {
			samples = append(samples, promql.Sample{Metric: labelsOf(result), T: at.UnixMilli(), F: point.Value.Float})
		}
	}
	return samples, err
}

// labelsOf names a result's attributes as PromQL does.
func labelsOf(result execute.Result) labels.Labels {
	builder := labels.NewBuilder(labels.EmptyLabels())
	byKey := func(a, b execute.Attribute) int { return strings.Compare(a.Key, b.Key) }
	for _, attribute := range slices.SortedFunc(slices.Values(result.Attributes), byKey) {
		name, value := index.LabelName(attribute.Key), attribute.Value
		if name == "" || value == "" {
			continue
		}
		if earlier := builder.Get(name); earlier != "" {
			value = earlier + ";" + value
		}
		builder.Set(name, value)
	}
	return builder.Set(model.MetricNameLabel, result.Name).Labels()
}
