package insights

import (
	"context"
	"maps"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Evidence is how much is known of a metric that was not used.
type Evidence struct {
	// UnusedSince is the time from which it has existed, and any use would be known. It is no earlier than was asked.
	UnusedSince time.Time `json:"unusedSince"`
	// Conclusive says that this covers all the time that was asked.
	Conclusive bool `json:"conclusive"`
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// usedAt returns zero for a use that is past retention.
func (s *Survey) usedAt(second int64) time.Time {
	if at := schema.UnixMilli(second * 1000); at >= s.horizon() {
		return moment(at)
	}
	return time.Time{}
}

// findUses fills in when the metrics were last read, and returns the time from which every use is known.
func (s *Survey) findUses(ctx context.Context, all catalog) (since time.Time, err error) {
	since = latest(s.RecordingSince.UTC(), moment(s.horizon()))
	note := func(key usage.Key, second int64) {
		switch m, at := all[key.Metric], s.usedAt(second); {
		case key == usage.Gap:
			since = latest(since, at)
		case m == nil || key.Label != usage.NoLabel:
		case key.ByRule:
			m.LastRuled = latest(m.LastRuled, at)
		default:
			m.LastQueried = latest(m.LastQueried, at)
		}
	}
	for key, second := range s.Uses.Recent(s.Project) {
		note(key, second)
	}
	// A metric in steady use has a row for every day, so older days are read only for the others.
	today, sought := milli(s.Now).Hour().Day(), maps.Clone(all)
	for _, days := range [...][2]schema.Day{{today - recentDays + 1, today + 1}, {s.horizon().Hour().Day(), today - recentDays}} {
		var (
			id     proto.ColUInt64
			byRule proto.ColBool
			second proto.ColInt64
		)
		err := s.Each(ctx, s.days(days[0], days[1]).Uses(append(sought.ids(), usage.Gap.Metric)), func(i int) {
			note(usage.Key{Metric: schema.MetricID(id[i]), ByRule: byRule[i]}, second[i])
		}, &id, &byRule, &second)
		if err != nil {
			return since, err
		}
		maps.DeleteFunc(sought, func(_ schema.MetricID, m *Metric) bool { return !m.LastUsed().IsZero() })
	}
	return since.Truncate(time.Second), nil
}

// recentDays are those whose uses are read for every metric.
const recentDays = 31

// Unused reports on the metrics that no query or rule has read within some time.
func (s *Survey) Unused(ctx context.Context) (*MetricsReport, error) {
	return s.report(ctx, "bytes", func(all catalog, since time.Time) error {
		from := s.usedFrom()
		s.isConclusive(since, "metrics")
		maps.DeleteFunc(all, func(_ schema.MetricID, m *Metric) bool { return !m.LastUsed().Before(from) })
		for _, m := range all {
			m.Evidence = &Evidence{UnusedSince: s.Now.UTC().Truncate(time.Second)}
		}
		var id proto.ColUInt64
		var seen proto.ColInt64
		known := latest(since, from)
		// The day before tells that a metric is older than the time in question.
		firstDay := min(milli(known).Hour().Day()-1, s.Earlier)
		return s.Each(ctx, s.withRaw(s.days(firstDay, milli(s.Now).Hour().Day())).FirstSeen(), func(i int) {
			if m := all[schema.MetricID(id[i])]; m != nil {
				m.UnusedSince = latest(known, moment(min(schema.UnixMilli(seen[i]), milli(s.Now))).Truncate(time.Second))
				m.Conclusive = m.UnusedSince.Equal(from)
			}
		}, &id, &seen)
	})
}
