package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Label is an attribute key of points or of their resources, on either day.
type Label struct {
	Name          string `json:"name"`
	Values        int64  `json:"values"`
	EarlierValues int64  `json:"earlierValues"`
	ValueGrowth   int64  `json:"valueGrowth"`
	Series        int64  `json:"series"`
	EarlierSeries int64  `json:"earlierSeries"`
	SeriesGrowth  int64  `json:"seriesGrowth"`
	// LastUsed is when a query or a rule last filtered or grouped by it.
	LastUsed  time.Time `json:"lastUsed,omitzero"`
	TopValues []Value   `json:"topValues"`
}

// Value is one of a label's, with the series that have it.
type Value struct {
	Value  string `json:"value"`
	Series int64  `json:"series"`
}

// LabelsReport lists labels.
type LabelsReport struct {
	Heading
	Labels []*Label `json:"labels"`
}

var labelOrders = orders[*Label]{
	"values": most(func(l *Label) int64 { return l.Values }),
	"series": most(func(l *Label) int64 { return l.Series }),
	"growth": most(func(l *Label) int64 { return l.ValueGrowth }),
	"used":   func(a, b *Label) int { return a.LastUsed.Compare(b.LastUsed) },
	"name":   func(a, b *Label) int { return strings.Compare(a.Name, b.Name) },
}

// Labels reports on those of the project, or of one metric.
func (s *Survey) Labels(ctx context.Context) (*LabelsReport, error) {
	order, err := labelOrders.chosen(cmp.Or(s.Sort, "values"))
	if err != nil {
		return nil, err
	}
	var metrics catalog
	if s.Metric == "" {
		err = s.begin(ctx)
	} else if metrics, err = s.catalog(ctx); err == nil {
		err = s.countSeries(ctx, metrics)
	}
	if err != nil {
		return nil, err
	}
	all := map[string]*Label{}
	for _, day := range []schema.Day{s.Day, s.Earlier} {
		if err := s.countLabels(ctx, all, day, s.only(metrics)); err != nil {
			return nil, err
		}
	}
	since, err := s.findUses(ctx, catalog{})
	if err != nil {
		return nil, err
	}
	byMetric, err := s.findLabelUses(ctx, metrics)
	if err != nil {
		return nil, err
	}
	used := labelUses{}
	for _, uses := range byMetric {
		used.add(uses)
	}
	for name, l := range all {
		l.ValueGrowth, l.SeriesGrowth, l.LastUsed = l.Values-l.EarlierValues, l.Series-l.EarlierSeries, used.of(name)
	}
	return &LabelsReport{s.heading(len(all), since), first(s.Request, slices.Collect(maps.Values(all)), order, labelOrders["name"])}, nil
}

func (s *Survey) countLabels(ctx context.Context, all map[string]*Label, day schema.Day, metrics []schema.MetricID) error {
	var (
		key            proto.ColStr
		values, series proto.ColUInt64
		top, topSeries = new(proto.ColStr).Array(), new(proto.ColInt64).Array()
		listed         = s.Values
	)
	if day != s.Day {
		listed = 0
	}
	scan := s.day(day)
	if s.Raw {
		scan = s.withRaw(scan)
	}
	return storage.EachRow(ctx, s.ClickHouse, scan.Labels(metrics, listed), func(i int) error {
		l := cmp.Or(all[key.Row(i)], &Label{Name: key.Row(i), TopValues: []Value{}})
		if all[l.Name] = l; day == s.Day {
			l.Values, l.Series = int64(values[i]), int64(series[i])
		} else {
			l.EarlierValues, l.EarlierSeries = int64(values[i]), int64(series[i])
		}
		bytes, counts := rowBytes+2*len(l.Name), topSeries.Row(i)
		for j, value := range top.Row(i)[:min(listed, len(counts))] {
			l.TopValues, bytes = append(l.TopValues, Value{value, counts[j]}), bytes+64+2*len(value)
		}
		return s.Turn.Memory(int64(bytes))
	}, &key, &values, &series, top, topSeries)
}
