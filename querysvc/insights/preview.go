package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Effect is what some rules take of a stretch of time, and what their aggregates would store.
type Effect struct {
	Series      int64 `json:"series"`
	SeriesAfter int64 `json:"seriesAfter"`
	Points      int64 `json:"points"`
	PointsAfter int64 `json:"pointsAfter"`
}

// Previewed is a metric of which the rules take any series.
type Previewed struct {
	Name           string `json:"name"`
	PrometheusName string `json:"prometheusName"`
	Type           string `json:"type"`
	Effect
	// Outputs counts the series that a query would see, and Estimated says that the counts are from a sample.
	Outputs   int64 `json:"outputs"`
	Estimated bool  `json:"estimated"`
	// Dropped has the keys that its series would lose, and UsedLabels those of them that were used.
	Dropped    []string    `json:"dropped"`
	UsedLabels []UsedLabel `json:"usedLabels"`
	Samples    []Output    `json:"samples"`
}

// UsedLabel is one that a query or a rule filtered, grouped or joined by.
type UsedLabel struct {
	Name     string    `json:"name"`
	LastUsed time.Time `json:"lastUsed"`
}

// Output is a series of an aggregate.
type Output struct {
	Attributes map[string]string `json:"attributes"`
	// Inputs counts the series that go into it.
	Inputs int64 `json:"inputs"`
}

// PreviewReport lists what some rules would do.
type PreviewReport struct {
	Project    schema.Project `json:"project"`
	Start      time.Time      `json:"start"`
	End        time.Time      `json:"end"`
	UsageSince time.Time      `json:"usageSince"`
	Listing
	// Sum is over all of Total.
	Sum     Effect       `json:"sum"`
	Metrics []*Previewed `json:"metrics"`
}

var previewOrders = orders[*Previewed]{
	"series": most(func(p *Previewed) int64 { return p.Series }),
	"saved":  most(func(p *Previewed) int64 { return p.Series - p.SeriesAfter }),
	"name": func(a, b *Previewed) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.PrometheusName, b.PrometheusName), cmp.Compare(a.Type, b.Type))
	},
}

// Preview tries some rules, as if they were the project's only ones, on its plain and raw points of a stretch of time.
func (s *Survey) Preview(ctx context.Context, given []aggregation.Rule) (*PreviewReport, error) {
	order, err := previewOrders.chosen(cmp.Or(s.Sort, "series"))
	if err != nil {
		return nil, err
	}
	scan := s.withRaw(plan.Scan{Project: s.Project, From: max(milli(s.End.Add(-s.Range))+1, s.horizon()), To: milli(s.End)})
	if scan.From > scan.To {
		return nil, adminapi.Invalid("end: %s is past retention", scan.To.Nano().RFC3339())
	}
	if err := cmp.Or(s.syncSides(ctx, scan.To), s.CheckWhole(scan.Project, scan.From-1, scan.To)); err != nil {
		return nil, err
	}
	rules := make([]*aggregation.Rule, len(given))
	for i := range given {
		rules[i] = &given[i]
	}
	all := catalog{}
	if err := s.addMetrics(ctx, all, scan); err != nil {
		return nil, err
	}
	maps.DeleteFunc(all, func(_ schema.MetricID, m *Metric) bool { return len(naming(m, rules)) == 0 })
	since, err := s.findUses(ctx, catalog{})
	if err != nil {
		return nil, err
	}
	rows, err := s.try(ctx, scan, all, rules)
	if err != nil {
		return nil, err
	}
	report := &PreviewReport{Project: s.Project, Start: moment(scan.From - 1), End: moment(scan.To), UsageSince: since}
	for _, p := range rows {
		sum := report.Sum
		report.Sum = Effect{sum.Series + p.Series, sum.SeriesAfter + p.SeriesAfter, sum.Points + p.Points, sum.PointsAfter + p.PointsAfter}
	}
	s.warnOf(rules, rows)
	s.isConclusive(since, "labels")
	report.Listing, report.Metrics = s.listing(len(rows)), first(s.Request, rows, order, previewOrders["name"])
	return report, nil
}

// try leaves out the metrics of which the rules take nothing.
func (s *Survey) try(ctx context.Context, scan plan.Scan, all catalog, rules []*aggregation.Rule) (rows []*Previewed, err error) {
	used, err := s.findLabelUses(ctx, all)
	if err != nil {
		return nil, err
	}
	// Each roster may read as much as the others, and each of its metrics by its share of the series.
	hours, rosters := int(scan.To.Hour()-scan.From.Hour()+1), max((len(all)+rosterMetrics-1)/rosterMetrics, 1)
	affordable := maxTriedSeriesHours / hours / rosters
	err = s.eachRoster(ctx, scan, slices.SortedFunc(maps.Values(all), byName), func(m *Metric, r *roster) error {
		t := newTrial(s, scan, m, r, naming(m, rules))
		t.thin(int64(max(affordable*len(r.members[m.id])/max(r.size, 1), leastTried)))
		if err := t.read(ctx); err != nil || t.series == 0 {
			return err
		}
		rows = append(rows, t.result(used[m.id]))
		return nil
	})
	return rows, err
}

// warnOf points out what is likely a mistake.
func (s *Survey) warnOf(rules []*aggregation.Rule, rows []*Previewed) {
	if len(rows) == 0 {
		s.Warn("the rules take no series that has points in this time")
		return
	}
	dropped := map[string]bool{}
	for _, p := range rows {
		for _, key := range p.Dropped {
			dropped[selection.Key(key)] = true
		}
		if p.Estimated {
			s.Warn("some counts are estimated from a sample, as there are many series; name fewer metrics or a shorter range to count more")
		}
		if p.SeriesAfter >= p.Series {
			s.Warn("%.200q would have no fewer series: labels that go together must all be dropped, and each series of a gauge's aggregate is stored as %d",
				p.Name, len(schema.AggregateSides))
		}
	}
	for _, rule := range rules {
		isShown := slices.ContainsFunc(rows, func(p *Previewed) bool { return rule.Names(p.Name, p.PrometheusName) })
		for _, key := range rule.Drop {
			if isShown && !dropped[selection.Key(key)] {
				s.Warn("no series that the rules take has %.200q", key)
			}
		}
	}
}
