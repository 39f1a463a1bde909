package deletion

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/aggregate"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// everything is the side whose reads show all of a project's points.
const everything = schema.Discarded

// sent are the sides that have points as they were sent.
var sent = append([]schema.Side{schema.Main}, schema.StagedSides...)

// Reader reads a staged side, with all that it shows.
type Reader interface {
	// Each visits the runs of those of some series that have points from one time to another.
	Each(ctx context.Context, side schema.Project, all []series.Stored, from, to schema.UnixMilli, visit func(series.Stored, []series.Run)) error
	// Find fills in the first or the last point of each of some chains.
	Find(ctx context.Context, side schema.Project, all []*series.Sought, wantsLast bool) error
}

// Sides is what keeps a project's other stores.
type Sides struct {
	Aggregator *aggregate.Service
	Lake       *lake.Lake
	Raw        Reader
}

// present returns the scope on those of some sides that may have any of the series, or nil if none does.
func (s *scope) present(ctx context.Context, sides []schema.Side) (*scope, error) {
	var key proto.ColStr
	var found []schema.Side
	err := s.on(sides...).each(ctx, `SELECT DISTINCT CAST(project AS String) FROM (
		SELECT project FROM metrics WHERE $ofMetrics AND $inDays UNION ALL SELECT project FROM exemplars WHERE $ofMetrics AND $inHours)`, func(i int) error {
		side, err := schema.ParseStored(key.Row(i))
		found = append(found, side.Side())
		return err
	}, &key)
	if err != nil || found == nil {
		return nil, err
	}
	return s.on(found...), nil
}

// seriesOf returns the scope's of a day, of the metrics that are wanted.
func (s *scope) seriesOf(ctx context.Context, day schema.Day, wanted func(schema.MetricID) bool) (all []series.Stored, err error) {
	var key keyColumns
	var kind proto.ColUInt8
	err = s.each(ctx, fmt.Sprintf(`SELECT $key, type FROM (SELECT DISTINCT $key FROM series WHERE $ofSeries AND $older AND day = %d) AS s
		JOIN (SELECT DISTINCT metric_id, type FROM metrics WHERE $ofMetrics AND day = %[1]d) AS m USING metric_id`, day), func(i int) error {
		if id := key.row(i); wanted(id.Metric) {
			all = append(all, series.Stored{SeriesID: id, Type: schema.MetricType(kind[i])})
		}
		return nil
	}, key.results(&kind)...)
	return all, err
}

// eachTaken visits, a day at a time, the points that the delete takes from a time on, of some metrics. It finds them on any side.
func (d *Deleter) eachTaken(ctx context.Context, s *scope, from schema.UnixMilli, wanted func(schema.MetricID) bool, visit func(series.Stored, []series.Run)) error {
	s = s.on(sent...)
	days, err := s.days(ctx, "SELECT DISTINCT day FROM metrics WHERE $ofMetrics AND $inDays")
	for i := 0; err == nil && i < len(days); i++ {
		first, last := spanOf(days[i])
		var all []series.Stored
		if all, err = s.seriesOf(ctx, days[i], wanted); err == nil {
			err = d.Raw.Each(ctx, s.Project.At(everything), all, max(first, s.from, from), min(last, s.to), visit)
		}
	}
	return err
}

func spanOf(day schema.Day) (first, last schema.UnixMilli) {
	return day.FirstHour().Start(), (day + 1).FirstHour().Start() - 1
}

// hideInLake goes by series and time alone. No later write of that time is in the lake: the export waits
// for the upkeep's turn, and passes over the days of a delete that was cut short.
func (d *Deleter) hideInLake(ctx context.Context, s *scope, chosen map[schema.SeriesID]bool) error {
	var takes func(schema.SeriesID) bool
	if !s.isEverySeries() {
		takes = func(id schema.SeriesID) bool { return chosen[id] }
	}
	if err := d.Lake.Delete(ctx, s.Project, takes, s.from, s.to); err != nil {
		return fmt.Errorf("delete from the lake: %w", err)
	}
	return nil
}

func (d *Deleter) hideStaged(ctx context.Context, s *scope) error {
	defer d.Book.Describe(s.stored...)
	for _, table := range pointTables {
		if err := s.hidePoints(ctx, table); err != nil {
			return err
		}
	}
	if err := s.hideExemplars(ctx); err != nil {
		return err
	}
	left := map[schema.Project]storage.Block{}
	return s.hideMetadata(ctx, func(one *scope) (err error) {
		if left[one.side], err = d.pointsLeft(ctx, one); err != nil {
			return err
		}
		return one.with(left[one.side]).run(ctx, keepSeries, "(day, $key) IN (SELECT day, $key FROM points_left)")
	}, func(one *scope) error { return one.with(left[one.side]).run(ctx, keepResources, "", firstPointsLeft) })
}

// firstPointsLeft leaves out the resources that also have other series, whose points would all have to be read.
const firstPointsLeft = `SELECT day, resource_id, min(first) AS after, 1 AS found FROM points_left
	WHERE (day, resource_id) NOT IN (SELECT day, resource_id FROM series WHERE $ofResources AND $inDays AND $older) GROUP BY day, resource_id`

// pointsLeft has each chosen series that has points outside the range on a day that it cuts, with the time of the first.
func (d *Deleter) pointsLeft(ctx context.Context, s *scope) (storage.Block, error) {
	var (
		key   keyColumns
		days  proto.ColInt32
		first proto.ColInt64
	)
	for _, day := range s.cutDays() {
		// A try that was cut short may have left only the rows that it inserted anew.
		all, err := s.ofAnyGeneration().seriesOf(ctx, day, func(schema.MetricID) bool { return true })
		from, to := spanOf(day)
		for _, rest := range [...][2]schema.UnixMilli{{from, min(to, s.from-1)}, {max(from, s.to+1), to}} {
			if err == nil {
				err = d.Raw.Each(ctx, s.side, all, rest[0], rest[1], func(one series.Stored, runs []series.Run) {
					key.append(one.SeriesID)
					days, first = append(days, int32(day)), append(first, int64(runs[0].First()))
				})
			}
		}
		if err != nil {
			return storage.Block{}, err
		}
	}
	block := key.block("points_left")
	block.Columns = slices.Concat(block.Columns, proto.Input{{Name: "day", Data: &days}, {Name: "first", Data: &first}})
	return block, nil
}
