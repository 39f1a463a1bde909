package promstore

import (
	"context"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// These bound the text of the statement.
const maxNeeds, maxNeededValues = 8, 64

// manyMetrics is more than a selector names.
const manyMetrics = 100

// candidates returns the statement that yields at least a selector's series. Raw series, and those of many metrics,
// are too many to be all matched in Go, so of those it leaves out any that lack a value which a matcher needs, under any key.
func (c *cold) candidates(ctx context.Context, sel index.Selector) (storage.Statement, error) {
	ids := idsOf(sel.Metrics)
	if !c.Project.Side().IsStaged() && len(ids) <= manyMetrics {
		among, err := c.reporting(ctx, sel)
		return c.Series(ids, among), err
	}
	conditions := slices.DeleteFunc(slices.Clone(sel.Conditions), func(c index.Condition) bool {
		// A label's value may be joined from several attributes.
		isJoined := func(value string) bool {
			return value == "" || strings.Contains(value, ";") || c.Names[index.Translated] == model.JobLabel && strings.Contains(value, "/")
		}
		return len(c.Values) == 0 || len(c.Values) > maxNeededValues || slices.ContainsFunc(c.Values, isJoined)
	})
	if len(conditions) == 0 {
		return c.Series(ids, nil), nil
	}
	conditions = conditions[:min(len(conditions), maxNeeds)]
	var key proto.ColStr
	onPoints := map[string]bool{}
	err := c.each(ctx, c.PointKeys(ids), func(i int) error {
		onPoints[key.Row(i)], onPoints[index.LabelName(key.Row(i))] = true, true
		return nil
	}, &key)
	needs := make([]plan.Need, len(conditions))
	for i, condition := range conditions {
		needs[i] = plan.Need{Values: condition.Values, OnPoints: onPoints[condition.Names[index.AsSent]] || onPoints[condition.Names[index.Translated]]}
	}
	return c.SeriesWith(ids, needs), err
}

func (c *cold) reporting(ctx context.Context, sel index.Selector) (plan.Among, error) {
	if !sel.ForPoints {
		return nil, nil
	}
	kinds := map[schema.MetricID]schema.MetricType{}
	for _, m := range sel.Metrics {
		kinds[m.ID] = m.Type
	}
	return c.store.Archive.Reporting(ctx, c.store.ClickHouse, c.Scan, c.store.Horizons(c.Project), kinds)
}
