package insights

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Amounts are those of a day.
type Amounts struct {
	Series        int64 `json:"series"`
	EarlierSeries int64 `json:"earlierSeries"`
	Growth        int64 `json:"growth"`
	// Came counts the series that the earlier day lacks, and Went those that only it has.
	Came   int64 `json:"came"`
	Went   int64 `json:"went"`
	Points int64 `json:"points"`
	Bytes  int64 `json:"bytes"`
}

// Metric is one that has series on either day.
type Metric struct {
	Name           string `json:"name"`
	PrometheusName string `json:"prometheusName"`
	Type           string `json:"type"`
	Unit           string `json:"unit"`
	Amounts
	Aggregated Aggregated `json:"aggregated,omitzero"`
	// Interval is in seconds, and 0 if no two points tell it.
	Interval    float64   `json:"interval,omitzero"`
	LastQueried time.Time `json:"lastQueried,omitzero"`
	LastRuled   time.Time `json:"lastUsedByRule,omitzero"`
	// Evidence is only in the report of unused metrics.
	*Evidence

	id    schema.MetricID
	kind  schema.MetricType
	table string
	// fullest is its row with the most points, and fullestSize counts them.
	fullest     plan.SeriesHour
	fullestSize uint64
}

// LastUsed is the last time that a query or a rule read it, or zero.
func (m *Metric) LastUsed() time.Time { return latest(m.LastQueried, m.LastRuled) }

// MetricsReport lists metrics.
type MetricsReport struct {
	Heading
	// Sum and Aggregated are over all of Total.
	Sum        Amounts    `json:"sum"`
	Aggregated Aggregated `json:"aggregated,omitzero"`
	Metrics    []*Metric  `json:"metrics"`
}

var metricOrders = orders[*Metric]{
	"series":   most(func(m *Metric) int64 { return m.Series }),
	"raw":      most(func(m *Metric) int64 { return m.Aggregated.RawSeries }),
	"growth":   most(func(m *Metric) int64 { return m.Growth }),
	"churn":    most(func(m *Metric) int64 { return m.Came + m.Went }),
	"points":   most(func(m *Metric) int64 { return m.Points }),
	"bytes":    most(func(m *Metric) int64 { return m.Bytes }),
	"interval": func(a, b *Metric) int { return cmp.Compare(1/cmp.Or(b.Interval, -1), 1/cmp.Or(a.Interval, -1)) },
	"used":     func(a, b *Metric) int { return a.LastUsed().Compare(b.LastUsed()) },
	"name":     byName,
}

func byName(a, b *Metric) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.PrometheusName, b.PrometheusName), cmp.Compare(a.id, b.id))
}

type catalog map[schema.MetricID]*Metric

func (c catalog) ids() []schema.MetricID { return slices.AppendSeq([]schema.MetricID{}, maps.Keys(c)) }

// Metrics reports on all that have series on either day.
func (s *Survey) Metrics(ctx context.Context) (*MetricsReport, error) {
	return s.report(ctx, "series", func(catalog, time.Time) error { return nil })
}

// report lists the metrics that narrow leaves, which is told since when usage is known.
func (s *Survey) report(ctx context.Context, defaultOrder string, narrow func(catalog, time.Time) error) (*MetricsReport, error) {
	order, err := metricOrders.chosen(cmp.Or(s.Sort, defaultOrder))
	if err != nil {
		return nil, err
	}
	all, err := s.catalog(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.countSeries(ctx, all); err != nil {
		return nil, err
	}
	since, err := s.findUses(ctx, all)
	if err != nil {
		return nil, err
	}
	if err := narrow(all, since); err != nil {
		return nil, err
	}
	if err := s.weigh(ctx, all); err != nil {
		return nil, err
	}
	if err := s.weighAggregates(ctx, all); err != nil {
		return nil, err
	}
	rows := slices.Collect(maps.Values(all))
	if s.Sort != "interval" {
		rows = first(s.Request, rows, order, byName) // Only those that are shown need one.
	}
	if err := s.findIntervals(ctx, all, rows); err != nil {
		return nil, err
	}
	report := &MetricsReport{Heading: s.heading(len(all), since), Metrics: first(s.Request, rows, order, byName)}
	for _, m := range all {
		report.Aggregated.add(m.Aggregated)
		sum := report.Sum
		report.Sum = Amounts{
			sum.Series + m.Series, sum.EarlierSeries + m.EarlierSeries, sum.Growth + m.Growth,
			sum.Came + m.Came, sum.Went + m.Went, sum.Points + m.Points, sum.Bytes + m.Bytes,
		}
	}
	return report, nil
}

// catalog returns the metrics that are asked for, of either day. Some may have expired.
func (s *Survey) catalog(ctx context.Context) (catalog, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	all := catalog{}
	for _, day := range []schema.Day{s.Day, s.Earlier} {
		if err := s.addMetrics(ctx, all, s.withRaw(s.day(day))); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Survey) addMetrics(ctx context.Context, all catalog, scan plan.Scan) error {
	var names []string
	if s.Metric != "" {
		names = []string{s.Metric}
	}
	var columns stored.Metrics
	return storage.EachRow(ctx, s.ClickHouse, scan.Metrics(names), func(i int) error {
		m := columns.Row(i)
		if all[m.ID] != nil {
			return nil
		}
		all[m.ID] = &Metric{Name: m.Name, PrometheusName: m.PrometheusName, Type: m.Type.String(), Unit: m.Unit, id: m.ID, kind: m.Type, table: plan.TableOf(m.Type)}
		return s.Turn.Memory(int64(rowBytes + 2*(len(m.Name)+len(m.PrometheusName)+len(m.Unit))))
	}, columns.Results()...)
}

func (s *Survey) noSuchMetric() error {
	return &gatekeeper.Refusal{Status: http.StatusNotFound, Cause: fmt.Errorf("no metric %.200q has series on %s or %s", s.Metric, date(s.Day), date(s.Earlier))}
}

// only returns the metrics to which statements are limited, or nil for all.
func (s *Survey) only(all catalog) []schema.MetricID {
	if s.Metric == "" {
		return nil
	}
	return all.ids()
}

// countSeries also drops the metrics that have none, plain or raw.
func (s *Survey) countSeries(ctx context.Context, all catalog) error {
	if err := s.countStoredSeries(ctx, all, s.only(all)); err != nil {
		return err
	}
	err := s.countRawSeries(ctx, all)
	maps.DeleteFunc(all, func(_ schema.MetricID, m *Metric) bool {
		return m.Series+m.EarlierSeries == 0 && m.Aggregated == Aggregated{}
	})
	if err == nil && s.Metric != "" && len(all) == 0 {
		return s.noSuchMetric()
	}
	return err
}

func (s *Survey) countStoredSeries(ctx context.Context, all catalog, only []schema.MetricID) error {
	var id, is, was, both proto.ColUInt64
	return s.Each(ctx, s.day(s.Day).Churn(s.day(s.Earlier), only), func(i int) {
		if m := all[schema.MetricID(id[i])]; m != nil {
			m.Series, m.EarlierSeries, m.Came, m.Went = int64(is[i]), int64(was[i]), int64(is[i]-both[i]), int64(was[i]-both[i])
			m.Growth = m.Series - m.EarlierSeries
		}
	}, &id, &is, &was, &both)
}
