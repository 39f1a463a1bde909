package insights

import (
	"cmp"
	"context"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// targetLabels has the labels that PromQL makes of some attributes, beside their own.
var targetLabels = map[string]string{"service.name": model.JobLabel, "service.namespace": model.JobLabel, "service.instance.id": model.InstanceLabel}

// labelUses has when each label was last used.
type labelUses map[usage.LabelID]time.Time

// of takes an attribute's key, and returns zero if it was not used.
func (u labelUses) of(key string) (last time.Time) {
	for _, id := range []usage.LabelID{usage.EveryLabel, usage.LabelOf(key), usage.LabelOf(index.LabelName(key)), usage.LabelOf(cmp.Or(targetLabels[key], key))} {
		last = latest(last, u[id])
	}
	return last
}

func (u labelUses) add(more labelUses) {
	for id, at := range more {
		u[id] = latest(u[id], at)
	}
}

// usedFrom is where the time begins in which a use counts.
func (s *Survey) usedFrom() time.Time { return s.Now.Add(-s.Within).UTC().Truncate(time.Second) }

// findLabelUses returns those of some metrics within the time that was asked. Nil metrics are all of them.
func (s *Survey) findLabelUses(ctx context.Context, metrics catalog) (map[schema.MetricID]labelUses, error) {
	used, from := map[schema.MetricID]labelUses{}, s.usedFrom()
	note := func(metric schema.MetricID, label usage.LabelID, second int64) {
		if at := s.usedAt(second); !at.Before(from) && (metrics == nil || metrics[metric] != nil) {
			if used[metric] == nil {
				used[metric] = labelUses{}
			}
			used[metric][label] = latest(used[metric][label], at)
		}
	}
	for key, second := range s.Uses.Recent(s.Project) {
		note(key.Metric, key.Label, second)
	}
	var (
		metric, label proto.ColUInt64
		second        proto.ColInt64
		only          []schema.MetricID
	)
	if metrics != nil {
		only = metrics.ids()
	}
	days := s.days(milli(from).Hour().Day(), milli(s.Now).Hour().Day()+1)
	return used, storage.EachRow(ctx, s.ClickHouse, days.LabelUses(only), func(i int) error {
		note(schema.MetricID(metric[i]), usage.LabelID(label[i]), second[i])
		return s.Turn.Memory(64)
	}, &metric, &label, &second)
}

// isConclusive reports whether usage is known for all the time that was asked, and otherwise warns that some things may have been used.
func (s *Survey) isConclusive(since time.Time, things string) bool {
	if since.After(s.usedFrom()) {
		s.Warn("usage is known only since %s, which is less than %s: these %s may have been used before", since.Format(time.RFC3339), model.Duration(s.Within), things)
	}
	return !since.After(s.usedFrom())
}
