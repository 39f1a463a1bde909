package insights

import (
	"context"
	"math"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Costs has how many points each thing in a table is, and about what it takes on disk.
// The sizes of ClickHouse's parts would tell of other projects.
var Costs = []struct {
	Table         string
	Points, Bytes int64
}{
	{schema.PointsTable, 1, 1},
	{schema.DistributionsTable, 1, 8},
	{schema.ExemplarsTable, 0, 32},
	{schema.SeriesTable, 0, 8},
}

const (
	// maxSeriesHours is about the most rows whose sizes are read.
	maxSeriesHours = 3_000_000
	minSampled     = 2
	// enoughPoints in one row tell an interval. With fewer, the series' whole day is read.
	enoughPoints = 8
)

// sample returns the hours to read of some number of series, and by what to multiply their points.
// It spreads them over the whole hours that lie between two milliseconds.
func sample(from, through schema.UnixMilli, series int64) (hours []schema.Hour, scale float64) {
	first := (from + schema.MillisPerHour - 1).Hour()
	whole, affordable := int64((through+1).Hour()-first), max(maxSeriesHours/max(series, 1), minSampled)
	if whole <= affordable {
		return nil, 1
	}
	for i := range affordable {
		hours = append(hours, first+schema.Hour((2*i+1)*whole/(2*affordable)))
	}
	return hours, float64(through+1-from) / float64(affordable*schema.MillisPerHour)
}

func hoursOf(scan plan.Scan) (hours []schema.Hour) {
	for hour := scan.From.Hour(); hour <= scan.To.Hour(); hour++ {
		hours = append(hours, hour)
	}
	return hours
}

// weigh finds the metrics' points and bytes.
func (s *Survey) weigh(ctx context.Context, all catalog) error {
	day, series := s.day(s.Day), int64(0)
	for _, m := range all {
		series += m.Series
	}
	if hours, scale := sample(day.From, min(day.To, milli(s.Now)), series); hours != nil {
		s.Warn("points and bytes are estimated from %d hours of the day, as there are many series; ask for one metric to count more", len(hours))
		if err := s.addVolume(ctx, all, hours, scale); err != nil {
			return err
		}
	}
	// Those that the sample missed have few rows.
	rest := catalog{}
	for id, m := range all {
		if m.Series > 0 && m.Points == 0 {
			rest[id], m.Bytes = m, 0
		}
	}
	return s.addVolume(ctx, rest, hoursOf(day), 1)
}

func (s *Survey) addVolume(ctx context.Context, all catalog, hours []schema.Hour, scale float64) error {
	if len(all) == 0 {
		return nil
	}
	for _, cost := range Costs {
		if cost.Table == schema.SeriesTable {
			for _, m := range all {
				m.Bytes += cost.Bytes * m.Series
			}
			continue
		}
		var (
			id, total, size      proto.ColUInt64
			hour                 proto.ColInt32
			resource, attributes proto.ColUInt128
		)
		err := s.Each(ctx, s.day(s.Day).Volume(cost.Table, hours, all.ids()), func(i int) {
			m, count := all[schema.MetricID(id[i])], int64(math.Round(float64(total[i])*scale))
			if m.Points, m.Bytes = m.Points+cost.Points*count, m.Bytes+cost.Bytes*count; cost.Table == m.table {
				m.fullest, m.fullestSize = plan.SeriesHour{SeriesID: storage.SeriesID(id[i], resource[i], attributes[i]), Hour: schema.Hour(hour[i])}, size[i]
			}
		}, &id, &total, &size, &hour, &resource, &attributes)
		if err != nil {
			return err
		}
	}
	return nil
}

// findIntervals reads the times of one series for each of some metrics.
func (s *Survey) findIntervals(ctx context.Context, all catalog, some []*Metric) error {
	day, byTable := s.day(s.Day), map[string][]plan.SeriesHour{}
	for _, m := range some {
		if m.fullestSize >= enoughPoints {
			byTable[m.table] = append(byTable[m.table], m.fullest)
		} else if m.fullestSize > 0 {
			for _, hour := range hoursOf(day) {
				byTable[m.table] = append(byTable[m.table], plan.SeriesHour{SeriesID: m.fullest.SeriesID, Hour: hour})
			}
		}
	}
	for table, rows := range byTable {
		var id proto.ColUInt64
		var millis proto.ColInt64
		err := s.Each(ctx, day.Intervals(table, rows), func(i int) { all[schema.MetricID(id[i])].Interval = withoutJitter(millis[i]) }, &id, &millis)
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutJitter returns seconds, which are whole if they are within 2% of that.
func withoutJitter(millis int64) float64 {
	seconds := float64(millis) / 1000
	if whole := math.Round(seconds); math.Abs(seconds-whole) <= 0.02*seconds {
		return whole
	}
	return seconds
}
