package deletion

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/active"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// hide applies a tombstone, in the upkeep's turn. The choice is nil unless this is the first try.
func (d *Deleter) hide(ctx context.Context, t *tombstone, c *choice) (err error) {
	isFirst := c != nil
	if !isFirst && !t.Chosen {
		c, err = d.choose(ctx, t, false)
	} else if !isFirst {
		err = d.Ingester.Settle(ctx, t.Project)
	}
	if err == nil && !t.Chosen {
		err = d.record(ctx, t, c)
	}
	if err != nil {
		return err
	}
	var (
		s      = d.scopeOf(t)
		key    keyColumns
		chosen = map[schema.SeriesID]bool{}
	)
	err = s.each(ctx, fmt.Sprintf("SELECT $key FROM deleted_series WHERE deletion = %d", t.ID), func(i int) error {
		chosen[key.row(i)] = true
		return nil
	}, key.results()...)
	if err == nil && (len(chosen) > 0 || t.isEverySeries()) {
		if err = d.hideStored(ctx, s, chosen, isFirst); err == nil {
			d.forget(s, chosen)
		}
	}
	if err != nil {
		return err
	}
	t.State, t.Error = Hidden, ""
	return d.save(t)
}

func (d *Deleter) hideStored(ctx context.Context, s *scope, chosen map[schema.SeriesID]bool, isFirst bool) error {
	// The rollups of whole hours just lose the series. After the first try they may also hold later writes.
	hours, stale := schema.HoursBetween(s.from, s.to), s.cut()
	if !isFirst {
		stale = hours
	}
	done, err := d.Book.Change(ctx, []coverage.Change{
		{Project: s.Project, Hours: stale, Removes: true}, {Project: s.Project, Hours: hours, Removes: true, KeepsRollups: true},
	})
	if err != nil {
		return err
	}
	defer done()
	defer d.Book.Describe(s.Project)
	if err := d.noteChains(ctx, s); err != nil {
		return err
	}
	days, err := s.days(ctx, "SELECT DISTINCT day FROM rollups WHERE $ofSeries AND $inDays")
	for i := 0; err == nil && i < len(days); i++ {
		err = d.Roller.Rewrite(ctx, s.Project, days[i], func(id schema.SeriesID) schema.DayMask {
			if chosen[id] || s.isEverySeries() {
				return hours.Of(days[i])
			}
			return 0
		})
	}
	for i := 0; err == nil && i < len(pointTables); i++ {
		err = s.hidePoints(ctx, pointTables[i])
	}
	if err == nil {
		err = s.drop(ctx, schema.ExemplarsTable, fmt.Sprintf("$ofSeries AND $inHours AND time BETWEEN %d AND %d", s.from.Nano(), (s.to+1).Nano()-1))
	}
	if err != nil {
		return err
	}
	return d.hideMetadata(ctx, s)
}

// reach fails if some of the range lies in a bucket that is away. A tombstone would then stop the project's reads until it is back.
func (s *scope) reach(ctx context.Context) (err error) {
	for i := 0; err == nil && i < len(schema.PointTables); i++ {
		_, err = s.days(ctx, fmt.Sprintf("SELECT toInt32(sum(generation) %% 2) FROM %s WHERE $ours AND $inHours", schema.PointTables[i]))
	}
	return err
}

// The columns of points that have one element for each, or are empty.
var (
	pointLanes        = []string{"times", "values", "nanos", "spans"}
	distributionLanes = []string{"digests", "sums", "mins", "maxes", "widths", "scales", "negative_offsets", "negative_widths", "positive_offsets"}
)

// hidePoints drops whole hours, after it has inserted anew what survives of those that the range cuts. Twins are harmless.
func (s *scope) hidePoints(ctx context.Context, table string) error {
	names := strings.Split("project, hour, start, flags, form, "+seriesKey, ", ")
	values := append([]string{}, names...)
	add := func(name, value string) { names, values = append(names, name), append(values, value) }
	filter := func(kept string, lanes ...string) {
		for _, lane := range lanes {
			add(lane, fmt.Sprintf("arrayFilter((x, k) -> k, %s, arrayResize(%s, length(%[1]s)))", lane, kept))
		}
	}
	add("generation", "$generation")
	if filter("kept", pointLanes...); table == schema.DistributionsTable {
		const repeated = "arrayFlatten(arrayMap((k, n) -> arrayWithConstant(n, k), kept, %s))"
		add("bounds", "bounds")
		filter("kept", distributionLanes...)
		filter(fmt.Sprintf(repeated, "arrayResize(widths, length(times))"), "buckets")
		filter(fmt.Sprintf(repeated, "arrayWithConstant(length(times), intDiv(length(quantiles), length(times)))"), "quantiles")
	}
	for _, span := range s.cut() {
		err := s.run(ctx, `INSERT INTO %s (%s) WITH arrayMap(t -> toUInt8(NOT (t + $hourStart $inRange)), times) AS kept
			SELECT %s FROM %[1]s WHERE $ofSeries AND $older AND hour BETWEEN %[4]d AND %d AND has(kept, 1)`,
			table, strings.Join(names, ", "), strings.Join(values, ", "), span.First, span.End-1)
		if err != nil {
			return fmt.Errorf("keep the rest of an hour of %s: %w", table, err)
		}
	}
	return s.drop(ctx, table, "$ofSeries AND $inHours")
}

// forget applies a tombstone to what the ingester has in memory.
func (d *Deleter) forget(s *scope, chosen map[schema.SeriesID]bool) {
	d.Ingester.ForgetHot(s.Project, s.to)
	// A series stays active if it may have a recent point left.
	if now := schema.UnixMilli(s.Created.UnixMilli()); s.to < now-schema.UnixMilli(endSlack.Milliseconds()) || s.from > now-schema.UnixMilli(active.Window.Milliseconds()) {
		return
	}
	var keys []entry.SeriesKey
	for id := range chosen {
		keys = append(keys, entry.KeyOf(id))
	}
	d.Ingester.ForgetActive(s.Project, keys)
}

// endSlack lets an end that its caller meant as now count so.
const endSlack = time.Minute
